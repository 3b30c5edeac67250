---
ntp::config: /etc/chrony/chrony.conf
ntp::service: chrony
