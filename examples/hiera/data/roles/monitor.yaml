---
profile::base::open_ports: [9090]
profile::base::packages: [prometheus]
