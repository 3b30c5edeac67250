---
role: web
site: fra
stage: production
kernel: Linux
os:
  family: Debian
  name: Debian
  release: {major: "12"}
networking:
  fqdn: web2.fra.example.com
  hostname: web2
  domain: fra.example.com
  ip: 192.0.2.12
