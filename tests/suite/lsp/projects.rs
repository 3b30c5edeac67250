//! One small fleet in each system's words, so that one test serves all three.
//!
//! There are `web1` to `web3`, `db1` and `idle`, which runs no code. The port is 80 for all, 8080
//! for the web servers and 9090 for `web3`. The web servers repeat the common user. Only they have
//! `tls`, and only the code has a default for the workers.

use crate::sandbox::Sandbox;

pub struct Project {
    /// What the names of the keys start with.
    pub prefix: &'static str,
    pub common: &'static str,
    pub web: &'static str,
    pub web3: &'static str,
    /// The data file that `web1` would have.
    pub new_for_web1: &'static str,
    /// The file whose code uses the keys. In what follows, `|` stands for the cursor.
    pub code: &'static str,
    pub port_in_code: &'static str,
    pub tls_in_code: &'static str,
    pub secret_in_code: &'static str,
    /// The key with the secret, as `get` takes it.
    pub secret: &'static str,
    /// A line that is being typed at the end of `code`, up to the start of a key.
    pub half_typed: &'static str,
    /// The key, or the formula, that only the code gives.
    pub only_in_code: &'static str,
    pub template: &'static str,
    files: &'static [(&'static str, &'static str)],
}

impl Project {
    /// It lies in a directory whose name has to be escaped in an address.
    pub fn sandbox(&self) -> Sandbox {
        let mut sandbox = Sandbox::new(&[]);
        sandbox.root.push("my shöp #1");
        for (path, text) in self.files {
            sandbox.write(path, text);
        }
        sandbox
    }

    pub fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

/// The password is `demo`.
const VAULTED: &str = include_str!("../../../examples/ansible/inventory/group_vars/db/secrets.yml");

pub const ANSIBLE: Project = Project {
    prefix: "",
    common: "group_vars/all/main.yml",
    web: "group_vars/web.yml",
    web3: "host_vars/web3.yml",
    new_for_web1: "host_vars/web1/new.yml",
    code: "roles/app/templates/app.conf.j2",
    port_in_code: "{{ |port }}",
    tls_in_code: "{{ |tls",
    secret_in_code: "{{ |db_password }}",
    secret: "db_password",
    half_typed: "more {{ ",
    only_in_code: "workers",
    template: "roles/app/templates/app.conf.j2",
    files: &[
        ("ansible.cfg", "[defaults]\ninventory = hosts.ini\nvault_password_file = password\n"),
        ("password", "demo\n"),
        ("hosts.ini", "idle\n[web]\nweb1\nweb2\nweb3\n[db]\ndb1\n"),
        ("group_vars/all/main.yml", "port: 80\nuser: www\n"),
        ("group_vars/all/secrets.yml", VAULTED),
        ("group_vars/web.yml", "port: 8080\nuser: www\ntls: true\n"),
        ("host_vars/web3.yml", "port: 9090\n"),
        ("site.yml", "- hosts: web:db\n  gather_facts: false\n  roles: [app]\n"),
        ("roles/app/defaults/main.yml", "workers: 2\n"),
        ("roles/app/tasks/main.yml", "- template: {src: app.conf.j2, dest: /etc/app.conf}\n"),
        (
            "roles/app/templates/app.conf.j2",
            "é😀 listen {{ port }} as {{ user }}\ntls {{ tls | default(false) }} {{ workers }}\n\
             secret {{ db_password }}\n",
        ),
    ],
};

pub const PUPPET: Project = Project {
    prefix: "app::",
    common: "data/common.yaml",
    web: "data/roles/web.yaml",
    web3: "data/nodes/web3.yaml",
    new_for_web1: "data/nodes/web1.yaml",
    code: "modules/app/manifests/init.pp",
    port_in_code: "$|port,",
    tls_in_code: "lookup('|app::tls'",
    secret_in_code: "lookup('|db_password')",
    secret: "db_password",
    half_typed: "$more = lookup('app::",
    only_in_code: "app::workers",
    template: "modules/app/templates/app.conf.epp",
    files: &[
        (".whowins.toml", "[options]\nfacts-dir = \"facts\"\n"),
        (
            "hiera.yaml",
            "version: 5\nhierarchy:\n  - {name: node, path: 'nodes/%{trusted.certname}.yaml'}\n  \
             - {name: role, path: 'roles/%{facts.role}.yaml'}\n  - {name: common, path: common.yaml}\n",
        ),
        ("facts/web1.yaml", "role: web\n"),
        ("facts/web2.yaml", "role: web\n"),
        ("facts/web3.yaml", "role: web\n"),
        ("facts/db1.yaml", "role: db\n"),
        ("facts/idle.yaml", "role: none\n"),
        (
            "data/common.yaml",
            "app::port: 80\napp::user: www\ndb_password: correct-horse\n\
             lookup_options:\n  db_password: {convert_to: Sensitive}\n",
        ),
        ("data/roles/web.yaml", "app::port: 8080\napp::user: www\napp::tls: true\n"),
        ("data/nodes/web3.yaml", "app::port: 9090\n"),
        ("manifests/site.pp", "node 'idle' {}\nnode default { include app }\n"),
        (
            "modules/app/manifests/init.pp",
            "/* é😀 */ class app ($port, $user,\n  $workers = 2) {\n  \
             $tls = lookup('app::tls', undef, undef, false)\n  $secret = lookup('db_password')\n  \
             file { '/etc/app.conf': content => epp('app/app.conf.epp') }\n}\n",
        ),
        (
            "modules/app/templates/app.conf.epp",
            "é😀 listen <%= $app::port %> as <%= $app::user %>\n",
        ),
    ],
};

pub const SALT: Project = Project {
    prefix: "",
    common: "pillar/common.sls",
    web: "pillar/web.sls",
    web3: "pillar/nodes/web3.sls",
    new_for_web1: "pillar/nodes/web1.sls",
    code: "salt/app/app.conf.jinja",
    port_in_code: "pillar.get('|port')",
    tls_in_code: "pillar.get('|tls'",
    secret_in_code: "('master:|db_password')",
    secret: "master:db_password",
    half_typed: "more {{ salt['pillar.get']('",
    only_in_code: "app",
    template: "salt/app/app.conf.jinja",
    files: &[
        (".whowins.toml", "[options]\ngrains-dir = \"grains\"\n"),
        (
            "master",
            "pillar_roots: {base: [pillar]}\nfile_roots: {base: [salt]}\npillar_opts: true\n\
             db_password: correct-horse\n",
        ),
        ("grains/web1.yaml", "role: web\n"),
        ("grains/web2.yaml", "role: web\n"),
        ("grains/web3.yaml", "role: web\n"),
        ("grains/db1.yaml", "role: db\n"),
        ("grains/idle.yaml", "role: none\n"),
        (
            "pillar/top.sls",
            "base:\n  '*': [common]\n  'web*': [web]\n  '{{ grains.id }}':\n    \
             - ignore_missing: true\n    - nodes.{{ grains.id }}\n",
        ),
        ("pillar/common.sls", "port: 80\nuser: www\n"),
        ("pillar/web.sls", "port: 8080\nuser: www\ntls: true\n"),
        ("pillar/nodes/web3.sls", "port: 9090\n"),
        ("salt/top.sls", "base:\n  'not idle': [app]\n"),
        ("salt/app/defaults.yaml", "workers: 2\nlevel: info\n"),
        (
            "salt/app/map.jinja",
            "{% import_yaml 'app/defaults.yaml' as defaults %}\n\
             {% set app = salt['pillar.get']('app', defaults, merge=True) %}\n",
        ),
        (
            "salt/app/init.sls",
            "{% from 'app/map.jinja' import app %}\n/etc/app.conf:\n  file.managed:\n    \
             - source: salt://app/app.conf.jinja\n    - template: jinja\n    \
             - context: {workers: {{ app.workers }}}\n",
        ),
        (
            "salt/app/app.conf.jinja",
            "é😀 listen {{ pillar.get('port') }} as {{ pillar['user'] }}\n\
             tls {{ pillar.get('tls', False) }} {{ workers }}\n\
             secret {{ salt['pillar.get']('master:db_password') }}\n",
        ),
    ],
};
