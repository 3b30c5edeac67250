- name: Look for the maintenance flag
  ansible.builtin.stat:
    path: /etc/shop/maintenance
  register: maintenance

- name: Send no traffic to a host in maintenance
  ansible.builtin.set_fact:
    traffic_weight: 0
  when: maintenance.stat.exists

- name: Make the release's directory
  ansible.builtin.file:
    path: "{{ shop_root }}"
    owner: "{{ deploy_user }}"
    state: directory
    mode: "0755"
