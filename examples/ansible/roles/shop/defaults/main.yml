release: "4.12.3"
http_port: 8000
traffic_weight: 100
packages: [chrony, curl, rsync, nginx, "php{{ php_version }}-fpm"]
