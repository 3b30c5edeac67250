include:
  - common.packages

timezone: UTC
log_level: warning

motd: {{ grains.id }} is a {{ grains.stage }} {{ grains.role }} server

ntp:
  servers:
    - 0.pool.ntp.org
    - 1.pool.ntp.org

ssh:
  port: 22
  permit_root_login: false

firewall:
  open_ports: [22]

backup:
  enabled: false
  keep_days: 14
