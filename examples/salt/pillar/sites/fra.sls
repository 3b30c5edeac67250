timezone: Europe/Berlin
ntp:
  servers:
    - ntp1.fra.example.com
    - ntp2.fra.example.com
backup:
  target: backup.fra.example.com
