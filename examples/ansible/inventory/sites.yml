# Where each host stands, and whether customers depend on it.
prod:
  children:
    eu:
      hosts:
        db[1:2].fra:
        db1.ams:
        cache[1:2].fra:
        lb1.fra:
        lb1.ams:
        mon1.fra:
      children:
        web_eu:
    us:
      hosts:
        db[1:2].iad:
        cache1.iad:
        lb1.iad:
        mon1.iad:
      children:
        web_us:

staging:
  hosts:
    web[1:2].stage:
    db1.stage:
