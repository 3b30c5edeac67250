package: chrony
service: chronyd
config: /etc/chrony.conf
driftfile: /var/lib/chrony/drift
makestep: 1.0 3
servers:
  - pool.ntp.org
