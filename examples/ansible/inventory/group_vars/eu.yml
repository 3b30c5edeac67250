region: eu
timezone: Europe/Berlin
ntp_servers: [ntp1.eu.shop.example, ntp2.eu.shop.example]
backup_keep_days: 14
