{% import_yaml 'users/accounts.yaml' as accounts %}
users:
{% for name, account in accounts.items() if grains.role in account.roles %}
  {{ name }}:
    uid: {{ account.uid }}
    shell: /bin/bash
{% endfor %}
