nginx:
  client_max_body_size: 20m

shop:
  version: 4.2.1
  port: 8080
  database: db1.{{ grains.site }}
  features:
    checkout: classic
    recommendations: true
