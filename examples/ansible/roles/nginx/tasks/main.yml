- name: Configure the shop's site
  ansible.builtin.template:
    src: site.j2
    dest: /etc/nginx/sites/shop
  notify: restart nginx

- name: Configure the workers
  ansible.builtin.template:
    src: workers.j2
    dest: /etc/nginx/conf.d/workers.conf
  notify: restart nginx

- name: Turn on the status page
  ansible.builtin.copy:
    content: "stub_status on;\n"
    dest: /etc/nginx/conf.d/status.conf
  when: stage == "staging"
