log_level: info
shop:
  version: 4.3.0
  features:
    checkout: one-page
