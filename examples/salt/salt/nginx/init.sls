{% from 'nginx/map.jinja' import nginx with context %}

nginx-package:
  pkg.installed:
    - name: nginx

nginx-config:
  file.managed:
    - name: /etc/nginx/nginx.conf
    - source: salt://nginx/files/nginx.conf.jinja
    - template: jinja
    - context:
        nginx: {{ nginx | json }}
    - require:
      - pkg: nginx-package

nginx-check:
  cmd.run:
    - name: nginx -t
    - onchanges:
      - file: nginx-config

nginx-service:
  service.running:
    - name: nginx
    - reload: true
    - require:
      - cmd: nginx-check
    - watch:
      - file: nginx-config
