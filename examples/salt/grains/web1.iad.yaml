role: web
site: iad
stage: production
os: Debian
os_family: Debian
num_cpus: 4
mem_total: 8192
ipv4: [10.6.0.11]
