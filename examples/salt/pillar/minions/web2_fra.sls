# It also takes the suppliers' catalogue uploads.
nginx:
  client_max_body_size: 200m
