timezone: America/New_York
ntp:
  servers:
    - ntp1.iad.example.com
backup:
  target: backup.iad.example.com
