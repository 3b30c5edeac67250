base:
  '*':
    - common
    - users

  'G@site:fra':
    - sites.fra
  'G@site:iad':
    - sites.iad

  'frontend':
    - match: nodegroup
    - nginx
  'web*':
    - roles.web
  'lb*':
    - roles.lb
  'db*':
    - roles.db
    - secrets.db
  'cache*':
    - roles.cache

  'G@stage:staging':
    - stages.staging
  'N@canary':
    - stages.canary

  # A minion may have a file of its own.
  '{{ grains.id }}':
    - ignore_missing: true
    - minions.{{ grains.id | replace('.', '_') }}
