postgres_version: 15
postgres_port: 5432
postgres_data: "/var/lib/postgresql/{{ postgres_version }}/main"
