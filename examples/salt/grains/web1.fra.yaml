role: web
site: fra
stage: production
os: Debian
os_family: Debian
num_cpus: 8
mem_total: 16384
ipv4: [10.4.0.11]
