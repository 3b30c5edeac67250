# The shop's application servers.
vhost: "www.{{ domain }}"
site_url: "https://{{ vhost }}:{{ http_port }}/"
php_version: "8.2"
database_host: "{{ groups['db'] | first }}.{{ domain }}"

http_port: 8080

nginx:
  keepalive: 65
  workers: 16
  modules:
    - gzip
    - ssl
    - realip
    - status
