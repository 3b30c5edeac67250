{% from 'ntp/map.jinja' import ntp with context %}

ntp-package:
  pkg.installed:
    - name: {{ ntp.package }}

ntp-config:
  file.managed:
    - name: {{ ntp.config }}
    - source: salt://ntp/files/chrony.conf.jinja
    - template: jinja
    - require:
      - pkg: ntp-package

ntp-service:
  service.running:
    - name: {{ ntp.service }}
    - enable: true
    - watch:
      - file: ntp-config
