stage: production
log_level: warning
http_port: 443
backup_enabled: true
backup_keep_days: 30
