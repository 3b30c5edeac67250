---
lookup_options:
  profile::base::users:
    merge: deep
  profile::base::packages:
    merge:
      strategy: deep
      knockout_prefix: "--"
  profile::base::sysctl:
    merge: hash
  profile::base::open_ports:
    merge: unique
  "^profile::.*::password$":
    convert_to: Sensitive

ntp::servers:
  - 0.pool.ntp.org
  - 1.pool.ntp.org

profile::base::motd: "%{trusted.certname}: %{facts.role} in %{facts.site}"
profile::base::log_level: warn
profile::base::open_ports: [22]
profile::base::packages: [curl, htop, rsync, telnet]
profile::base::sysctl:
  vm.swappiness: 30
  net.core.somaxconn: 1024
profile::base::users:
  deploy:
    uid: 900
    shell: /bin/bash
    groups: [deploy]
  backup:
    uid: 901
    shell: /usr/sbin/nologin

profile::db::port: 5432
