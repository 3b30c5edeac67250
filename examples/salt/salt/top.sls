base:
  '*':
    - ntp
  'frontend':
    - match: nodegroup
    - nginx
