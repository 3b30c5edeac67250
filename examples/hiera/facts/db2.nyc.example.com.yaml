---
role: db
site: nyc
stage: production
kernel: Linux
os:
  family: RedHat
  name: Rocky
  release: {major: "9"}
networking:
  fqdn: db2.nyc.example.com
  hostname: db2
  domain: nyc.example.com
  ip: 198.51.100.17
