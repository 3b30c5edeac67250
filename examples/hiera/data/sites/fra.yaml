---
ntp::servers:
  - ntp1.fra.example.com
  - ntp2.fra.example.com
profile::db::host: db1.fra.example.com
