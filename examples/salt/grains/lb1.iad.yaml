role: lb
site: iad
stage: production
os: Debian
os_family: Debian
num_cpus: 2
mem_total: 4096
ipv4: [10.6.2.11]
