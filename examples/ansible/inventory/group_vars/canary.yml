# Canaries get each release a day before the others.
release: "4.13.0-rc2"
traffic_weight: 5
