redis:
  maxmemory: {{ grains.mem_total // 2 }}mb
  eviction: allkeys-lru

firewall:
  open_ports: [22, 6379]
