---
# The larger machine, which takes the checkout traffic.
profile::web::workers: 16
profile::base::open_ports: [8443]
