postgres_version: 16
postgres_role: replica
postgres_settings:
  max_connections: 200
  shared_buffers: 8GB
  wal_level: replica
