max_body_size: 8m
tls_profile: intermediate
