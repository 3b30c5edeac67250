---
version: 5
defaults:
  datadir: data
  data_hash: yaml_data

hierarchy:
  - name: Node
    path: "nodes/%{trusted.certname}.yaml"
  - name: Secrets
    lookup_key: eyaml_lookup_key
    path: "secrets/%{facts.role}.eyaml"
    options:
      pkcs7_private_key: /etc/puppetlabs/puppet/eyaml/private_key.pkcs7.pem
      pkcs7_public_key: /etc/puppetlabs/puppet/eyaml/public_key.pkcs7.pem
  - name: Stage
    path: "stages/%{facts.stage}.yaml"
  - name: Role
    path: "roles/%{facts.role}.yaml"
  - name: Site
    path: "sites/%{facts.site}.yaml"
  - name: OS
    path: "os/%{facts.os.family}.yaml"
  - name: Common
    path: common.yaml
