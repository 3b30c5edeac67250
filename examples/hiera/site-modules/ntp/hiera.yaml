---
version: 5
hierarchy:
  - name: OS
    path: "%{facts.os.family}.yaml"
  - name: Defaults
    path: common.yaml
