# TLS ends on the node in the EU
http_port: 8443
tls_profile: modern
