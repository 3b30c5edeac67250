{% set os = salt['grains.filter_by']({
    'Debian': {'editor': 'vim', 'dns': 'dnsutils'},
    'RedHat': {'editor': 'vim-enhanced', 'dns': 'bind-utils'},
}) %}
packages:
  - curl
  - {{ os.editor }}
  - {{ os.dns }}
