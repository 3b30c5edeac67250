---
profile::base::packages: [unattended-upgrades]
profile::web::user: www-data
