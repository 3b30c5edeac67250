timezone: UTC
packages: [chrony, curl, rsync]
