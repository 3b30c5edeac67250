---
role: monitor
site: fra
stage: production
kernel: Linux
os:
  family: Debian
  name: Debian
  release: {major: "12"}
networking:
  fqdn: monitor1.fra.example.com
  hostname: monitor1
  domain: fra.example.com
  ip: 192.0.2.18
