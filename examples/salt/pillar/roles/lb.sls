nginx:
  keepalive_timeout: 15
  upstreams:
{% for number in range(1, 4 if grains.site == 'fra' else 3) %}
    - web{{ number }}.{{ grains.site }}:8080
{% endfor %}
