ops:
  uid: 2001
  roles: [web, lb, db, cache]
deploy:
  uid: 2002
  roles: [web]
dba:
  uid: 2003
  roles: [db]
