---
profile::base::log_level: debug
profile::web::workers: 1
profile::web::server_name: staging.shop.example.com
