---
profile::db::max_connections: 500
