---
ntp::servers:
  - ntp1.nyc.example.com
  - ntp2.nyc.example.com
profile::db::host: db2.nyc.example.com
profile::base::users:
  backup:
    shell: /bin/sh
