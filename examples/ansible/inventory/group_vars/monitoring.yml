scrape_interval: 15s
retention_days: 90
