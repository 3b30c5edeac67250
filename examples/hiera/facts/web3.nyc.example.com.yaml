---
role: web
site: nyc
stage: production
kernel: Linux
os:
  family: Debian
  name: Debian
  release: {major: "12"}
networking:
  fqdn: web3.nyc.example.com
  hostname: web3
  domain: nyc.example.com
  ip: 198.51.100.13
