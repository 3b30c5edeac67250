postgres:
  role: primary
  max_connections: 500
