---
profile::base::open_ports: [80, 443]
profile::base::packages: ["--telnet"]
profile::base::sysctl:
  net.core.somaxconn: 8192
profile::base::users:
  deploy:
    groups: [www]

profile::web::workers: 4
profile::web::server_name: shop.example.com
profile::web::database_url: "postgres://%{lookup('profile::db::host')}:%{lookup('profile::db::port')}/shop"
