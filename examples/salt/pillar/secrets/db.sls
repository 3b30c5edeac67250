#!yaml|gpg
postgres:
  replication_password: |
    -----BEGIN PGP MESSAGE-----

    hF4DwE+zsr3em+QSAQdAfI40NgLNp7c+nEgo/Pdp9bAblNg45ThH/emeVLt34AYw
    t2qXBczoS6h+MGyhTLgwq87yR25qq7Wnx3+4C94f5qKJWGpFmLBYUQT10QfOn1gs
    0kIBaXJNEjAkQLEW6/JN0RfPzWe4tVOAQJyZSUWTKu8mj3ox9xdRNgF/6AW39q4o
    pUVuyl0hQFK4nMzntvX4gPxgYlQ=
    =Hli7
    -----END PGP MESSAGE-----
