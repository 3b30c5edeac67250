region: us
timezone: America/New_York
ntp_servers: [ntp1.us.shop.example]
