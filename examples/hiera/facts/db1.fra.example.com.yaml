---
role: db
site: fra
stage: production
kernel: Linux
os:
  family: Debian
  name: Debian
  release: {major: "12"}
networking:
  fqdn: db1.fra.example.com
  hostname: db1
  domain: fra.example.com
  ip: 192.0.2.16
