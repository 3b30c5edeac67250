---
role: web
site: nyc
stage: production
kernel: Linux
os:
  family: RedHat
  name: Rocky
  release: {major: "9"}
networking:
  fqdn: web4.nyc.example.com
  hostname: web4
  domain: nyc.example.com
  ip: 198.51.100.14
