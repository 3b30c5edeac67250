balance: leastconn
backends: "{{ groups['web_' + region] }}"
