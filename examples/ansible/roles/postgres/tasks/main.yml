- name: Install PostgreSQL
  ansible.builtin.package:
    name: "postgresql-{{ postgres_version }}"
