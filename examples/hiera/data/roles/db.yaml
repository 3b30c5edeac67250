---
profile::base::open_ports:
  - "%{alias('profile::db::port')}"
profile::base::sysctl:
  vm.swappiness: 1

profile::db::max_connections: 200
