---
role: web
site: fra
stage: staging
kernel: Linux
os:
  family: Debian
  name: Debian
  release: {major: "12"}
networking:
  fqdn: web5.fra.example.com
  hostname: web5
  domain: fra.example.com
  ip: 192.0.2.15
