# What holds everywhere, unless a group or a host says otherwise.
domain: shop.example
fqdn: "{{ inventory_hostname }}.{{ domain }}"
timezone: UTC
log_level: info
backup_enabled: false
ntp_servers:
  - 0.pool.ntp.org
  - 1.pool.ntp.org
admins: [ops, oncall]
monitoring_servers: "{{ groups['monitoring'] }}"
http_port: 80
