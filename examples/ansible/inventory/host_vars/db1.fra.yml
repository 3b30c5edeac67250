backup_keep_days: 90
postgres_settings:
  max_connections: 500
  shared_buffers: 32GB
  wal_level: logical
