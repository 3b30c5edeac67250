---
ntp::servers: [pool.ntp.org]
ntp::package: chrony
ntp::config: /etc/chrony.conf
ntp::service: chronyd
