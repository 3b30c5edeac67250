- name: Web servers
  hosts: web
  vars:
    deploy_user: shop
  vars_files:
    - "{{ stage }}.yml"
  roles:
    - shop
    - role: nginx
      log_level: error

- name: Databases
  hosts: db
  roles:
    - postgres

- name: Everything else
  hosts: all:!web:!db
  roles:
    - common
