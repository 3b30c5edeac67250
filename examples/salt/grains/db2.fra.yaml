role: db
site: fra
stage: production
os: Rocky
os_family: RedHat
num_cpus: 16
mem_total: 65536
ipv4: [10.4.1.12]
