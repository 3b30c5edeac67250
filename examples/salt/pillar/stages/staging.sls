log_level: debug
backup:
  enabled: false
{% if grains.role == 'web' %}
shop:
  version: 4.4.0-rc1
  database: db1.stage
{% endif %}
