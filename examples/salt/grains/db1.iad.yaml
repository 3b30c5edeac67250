role: db
site: iad
stage: production
os: Rocky
os_family: RedHat
num_cpus: 8
mem_total: 32768
ipv4: [10.6.1.11]
