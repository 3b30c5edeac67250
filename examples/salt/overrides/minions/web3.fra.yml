# Rolled back: the one-page checkout leaks memory here.
shop:
  version: 4.2.1
log_level: debug
