redis_port: 6379
redis_max_memory: 4gb
