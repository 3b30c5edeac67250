role: lb
site: fra
stage: production
os: Debian
os_family: Debian
num_cpus: 4
mem_total: 4096
ipv4: [10.4.2.11]
