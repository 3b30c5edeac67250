- name: Install the base packages
  ansible.builtin.package:
    name: "{{ packages }}"
