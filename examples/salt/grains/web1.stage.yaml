role: web
site: fra
stage: staging
os: Debian
os_family: Debian
num_cpus: 2
mem_total: 4096
ipv4: [10.9.0.11]
