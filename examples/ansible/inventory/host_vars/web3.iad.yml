# Meant to change one number. It replaces the whole dictionary: keepalive and modules are lost.
nginx:
  workers: 32
