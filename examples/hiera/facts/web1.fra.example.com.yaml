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
  fqdn: web1.fra.example.com
  hostname: web1
  domain: fra.example.com
  ip: 192.0.2.11
