role: db
site: fra
stage: staging
os: Rocky
os_family: RedHat
num_cpus: 2
mem_total: 8192
ipv4: [10.9.1.11]
