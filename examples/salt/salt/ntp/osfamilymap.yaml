Debian:
  service: chrony
  config: /etc/chrony/chrony.conf
  driftfile: /var/lib/chrony/chrony.drift
  servers:
    - 2.debian.pool.ntp.org
RedHat:
  servers:
    - 2.rhel.pool.ntp.org
