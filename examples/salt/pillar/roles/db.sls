postgres:
  version: 16
  role: replica
  max_connections: 200
  shared_buffers: {{ grains.mem_total // 4 }}MB

firewall:
  open_ports: [22, 5432]

backup:
  enabled: true
  keep_days: 30
