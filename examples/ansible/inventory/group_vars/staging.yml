stage: staging
domain: staging.shop.example
log_level: debug
release: "4.13.0-rc2"
