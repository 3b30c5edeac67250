nginx:
  workers: {{ grains.num_cpus }}
  keepalive_timeout: 65
  client_max_body_size: 1m
  tls_protocols: [TLSv1.2, TLSv1.3]

firewall:
  open_ports: [22, 80, 443]
