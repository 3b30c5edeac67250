- name: restart nginx
  ansible.builtin.service:
    name: nginx
    state: restarted
