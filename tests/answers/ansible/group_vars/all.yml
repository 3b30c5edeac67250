n: 5
f: 1.5
s: hello
yes_text: "yes"
number_text: "10"
empty:
flag: true
day: 2024-02-29
l: [3, 1, 2]
words: [b, a, c]
d: {b: 1, a: {x: [1], y: 2}}
e: {a: {x: [2], z: 3}, c: null}
users:
  - {name: ann, groups: [adm, dev], uid: 1001}
  - {name: bob, groups: [], uid: 1000, shell: zsh}
sum: "{{ n + 1 }}"
chain: "{{ sum }}"
made_list: "{{ [n, s] }}"
json_text: "{{ d | to_json }}"
half_broken: {good: "{{ n }}", bad: "{{ nothing }}"}
failing: "{{ 1 / 0 }}"
left_out: {a: "{{ omit }}", b: 1}
raw: !unsafe "{{ n }}"
block: |
  {{ s }}
