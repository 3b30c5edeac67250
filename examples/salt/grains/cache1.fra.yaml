role: cache
site: fra
stage: production
os: Debian
os_family: Debian
num_cpus: 2
mem_total: 16384
ipv4: [10.4.3.11]
