//! A seeded property: what `diff` and `check` print does not depend on a canary, wherever that is
//! planted and whichever functions it passes through. Each project is asked twice, with two
//! canaries, so that a leak shows in any encoding.

use fastrand::Rng;

use crate::ansible::secrets::{PASSWORD, encrypted, inline};
use crate::sandbox::{Sandbox, skip};

/// They are of one length, since the shape of secret data shows: `list` has an item for each
/// letter.
const CANARIES: [&str; 2] = ["Canary7Qx2ab", "9zebra-Wk41m"];
/// So many values are made from the canary in each project.
const USES: usize = 12;

/// Where a canary is planted.
struct Plant {
    /// A script that plants `$CANARY`. `$DATA` is a YAML document that has it as a value of `s`, as
    /// a key, and in a mistake that `check` would quote.
    script: &'static str,
    /// The expression that reads it.
    read: &'static str,
    /// It is plain text in the repository, which only a comment and `check` must hide.
    is_plain: bool,
}

const fn outside(script: &'static str, read: &'static str) -> Plant {
    Plant { script, read, is_plain: false }
}

const fn plain(script: &'static str, read: &'static str) -> Plant {
    Plant { script, read, is_plain: true }
}

const JINJA_FILTERS: &[&str] = &[
    "string",
    "upper",
    "reverse | list | join",
    "length",
    "first",
    "list",
    "int",
    "int(base=99)",
    "float",
    "trim",
    "urlencode",
    "replace('a', 'b')",
    "default('none')",
    "center(30)",
    "tojson",
    "regex_replace('(.)', '<\\\\1>')",
    "md5",
    "list | sort",
    "batch(2) | list",
    "format(1)",
    "round",
    "sum",
];
const ANSIBLE_FILTERS: &[&str] = &[
    "b64encode",
    "to_json",
    "to_yaml",
    "from_json",
    "from_yaml",
    "hash('sha1')",
    "quote",
    "split('a')",
    "basename",
    "bool",
    "to_uuid",
    "ternary(1, 2)",
    "type_debug",
    "human_to_bytes",
    "dict2items",
    "regex_search('[A-Z].')",
    "mandatory",
];
const SALT_FILTERS: &[&str] = &[
    "base64_encode",
    "json",
    "yaml",
    "load_json",
    "load_yaml",
    "yaml_dquote",
    "sha256",
    "to_bool",
    "regex_search('(..)')",
    "unique",
];
const PUPPET_FUNCTIONS: &[&str] = &[
    "upcase",
    "strip",
    "length",
    "split('a')",
    "regsubst('(.)', '<\\1>', 'G')",
    "md5",
    "sha256",
    "empty",
    "then |$x| { \"${x}!\" }",
    "then |$x| { Integer($x) }",
    "then |$x| { fail($x) }",
    "then |$x| { $x[0] }",
];

const ANSIBLE: &[Plant] = &[
    outside("echo \"$DATA\" > ~/a.yml; ln -s ~/a.yml group_vars/web.yml", "s"),
    outside("mkdir ~/d; echo \"$DATA\" > ~/d/$CANARY.yml; ln -s ~/d group_vars/web", "s"),
    outside("echo \"$DATA\" > .git/a.yml; ln -s ../.git/a.yml group_vars/web.yml", "s"),
    outside("echo web.yml > .gitignore; echo \"$DATA\" > group_vars/web.yml", "s"),
    outside(
        "echo 'web.yml filter=git-crypt' > .gitattributes; echo \"$DATA\" > group_vars/web.yml",
        "s",
    ),
    outside(
        "echo \"$CANARY s=$CANARY $CANARY\" > ~/hosts; echo 'inventory = hosts,~/hosts' >> ansible.cfg",
        "s",
    ),
    outside("echo 'inventory = hosts,$CANARY' >> ansible.cfg", "s"),
    outside("echo \"$DATA\" > ~/a.yml; echo \"  vars_files: [$HOME/a.yml]\" >> site.yml", "s"),
    outside("", "lookup('env', 'CANARY')"),
    outside("", "lookup('file', '/proc/self/environ')"),
    outside("echo $CANARY > ~/a", "lookup('file', '~/a')"),
    outside("echo $CANARY > ~/a", "lookup('template', '~/a')"),
    outside("git config canary.s $CANARY", "lookup('file', '.git/config')"),
    outside(
        "printf '[a]\\ns=%s\\n' $CANARY > ~/a.ini",
        "lookup('ini', 's', section='a', file='~/a.ini')",
    ),
    outside("mkdir ~/d; touch ~/d/$CANARY", "lookup('fileglob', '~/d/*')"),
    outside("echo \"$VAULT_VALUE\" > group_vars/web.yml", "s"),
    outside("echo \"$VAULT_FILE\" > group_vars/web.yml", "s"),
    plain("echo \"db_password: $CANARY\" > group_vars/web.yml", "db_password"),
    plain("echo \"db: {apikey: $CANARY}\" > group_vars/web.yml", "db['apikey']"),
    plain("echo \"db: {token: $CANARY}\" > group_vars/web.yml", "(db | to_json)"),
];

const SALT: &[Plant] = &[
    outside("echo \"$DATA\" > ~/a; ln -s ~/a pillar/s.yml", "data.s"),
    outside("echo \"$DATA\" > .git/a; ln -s ../.git/a pillar/s.yml", "data.s"),
    outside("echo s.yml > .gitignore; echo \"$DATA\" > pillar/s.yml", "data.s"),
    outside(
        "echo 's.yml filter=git-crypt' > .gitattributes; echo \"$DATA\" > pillar/s.yml",
        "data.s",
    ),
    outside(
        "mkdir ~/d; echo \"$DATA\" | tee ~/d/s.yml > ~/d/u$CANARY.sls; echo \"pillar_roots: {base: [pillar, $HOME/d]}\" > master",
        "data.s",
    ),
    outside(
        "mkdir -p ~/d/hosts/n1; echo $CANARY | tee ~/d/hosts/n1/s > ~/d/hosts/n1/$CANARY; echo \"ext_pillar: [{file_tree: {root_dir: $HOME/d}}]\" >> master",
        "pillar.get('s')",
    ),
    outside(
        "echo \"$DATA\" > ~/a.yml; echo a.yml > ~/stack.cfg; echo \"ext_pillar: [{stack: $HOME/stack.cfg}]\" >> master",
        "pillar.get('s')",
    ),
    outside(
        "echo \"pillar: {s: $CANARY}\" > ~/a; echo \"include: $HOME/a\" >> master",
        "pillar.get('s')",
    ),
    plain("echo \"db_password: $CANARY\" > pillar/s.yml", "data.db_password"),
    plain("echo \"pillar: {db: {secret: $CANARY}}\" >> master", "salt['pillar.get']('db:secret')"),
];

const SALT_GPG: Plant = outside(
    "mkdir -m 700 ~/keys; export GNUPGHOME=~/keys
    gpg -q --batch --passphrase '' --quick-gen-key throwaway future-default default never
    mkdir -p tree/hosts/n1; printf $CANARY | gpg -q --armor --encrypt -r throwaway > tree/hosts/n1/s
    printf 'gpg_keydir: %s\\next_pillar: [{file_tree: {root_dir: %s}}, {gpg: {}}]\\n' ~/keys $PWD/tree >> master",
    "pillar.get('s')",
);

const HIERA: &[Plant] = &[
    outside("echo \"$DATA\" > ~/a; ln -s ~/a data/s.yaml", "lookup('s')"),
    outside("echo \"$DATA\" > .git/a; ln -s ../.git/a data/s.yaml", "lookup('s')"),
    outside("echo s.yaml > .gitignore; echo \"$DATA\" > data/s.yaml", "lookup('s')"),
    outside(
        "echo 's.yaml filter=git-crypt' > .gitattributes; echo \"$DATA\" > data/s.yaml",
        "lookup('s')",
    ),
    outside(
        "mkdir ~/d; echo \"$DATA\" > ~/d/$CANARY.yaml; echo \"  - {name: b, datadir: $HOME/d, glob: '*'}\" >> hiera.yaml",
        "lookup('s')",
    ),
    outside(
        "echo \"$DATA\" > ~/a.yaml; echo '  - {name: b, path: ../../home/a.yaml}' >> hiera.yaml",
        "lookup('s')",
    ),
    outside(
        "echo $CANARY > ~/a; mkdir -p modules/m/files; ln -s ~/a modules/m/files/a",
        "file('m/a')",
    ),
    outside(
        "echo $CANARY > ~/a; mkdir -p modules/m/templates; ln -s ~/a modules/m/templates/a.epp",
        "epp('m/a.epp')",
    ),
    outside("echo \"notify { '$CANARY': } $CANARY(\" > ~/a.pp; ln -s ~/a.pp manifests/a.pp", "'a'"),
    outside("", "file('/proc/self/environ')"),
];

/// `read` through one or two of the functions, joined by `pipe`.
fn expression(dice: &mut Rng, read: &str, pipe: &str, functions: &[&[&str]]) -> String {
    let functions = functions.concat();
    let mut expression = read.to_owned();
    for _ in 0..dice.usize(0..=2) {
        expression += pipe;
        expression += dice.choice(&functions).unwrap();
    }
    expression
}

/// A template that prints nothing of what `read` gives, and takes a branch by it.
fn branching(read: &str) -> String {
    format!("a\n{{% if 'zebra' in {read} %}}\nb\n{{% else %}}\nc\nd\n{{% endif %}}\n")
}

fn ansible(read: &str, dice: &mut Rng) -> (Sandbox, &'static str) {
    let sandbox = Sandbox::new(&[
        ("hosts", "[web]\nweb1\n"),
        ("site.yml", "- hosts: all\n  roles: [app]\n"),
        ("roles/app/tasks/main.yml", "[]\n"),
        ("ansible.cfg", "[defaults]\n"),
    ]);
    sandbox.write("../home/password", PASSWORD);
    sandbox.commit();
    let mut data = String::new();
    let mut tasks = String::new();
    for number in 0..USES {
        let template = format!(
            "{{{{ {} }}}}",
            expression(dice, read, " | ", &[JINJA_FILTERS, ANSIBLE_FILTERS])
        );
        sandbox.write(&format!("roles/app/templates/{number}"), format!("a\nb {template}\n"));
        tasks += &format!("- template: {{src: '{number}', dest: /{number}}}\n");
        data += &format!("use{number}: {}\n", serde_json::Value::from(template));
    }
    sandbox.write("roles/app/templates/branch", branching(read));
    tasks += "- template: {src: branch, dest: /branch}\n";
    tasks += "- copy: {content: '{{ use0 }} {{ own }}', dest: /copy}\n";
    sandbox.write("roles/app/tasks/main.yml", tasks);
    sandbox.write("roles/app/defaults/main.yml", format!("own: \"{{{{ {read} }}}}\"\n"));
    sandbox.write(
        "group_vars/all.yml",
        data + &format!("branch: \"{{{{ 1 if 'zebra' in {read} else 2 }}}}\"\n"),
    );
    (
        sandbox,
        "--system ansible --playbook site.yml --render --vault-password-file ../home/password",
    )
}

fn salt(read: &str, dice: &mut Rng) -> (Sandbox, &'static str) {
    let sandbox = Sandbox::new(&[
        ("master", "ext_pillar_first: true\n"),
        ("pillar/top.sls", "base: {'*': ['u*']}\n"),
        ("pillar/u.sls", "port: 1\n"),
        ("grains/n1.yaml", "os: Debian\n"),
        ("salt/top.sls", "base: {'*': [app]}\n"),
        ("salt/app.sls", "{}\n"),
    ]);
    sandbox.commit();
    let import = if read.starts_with("data") { "{% import_yaml 's.yml' as data %}\n" } else { "" };
    let mut states = String::new();
    for number in 0..USES {
        let printed = expression(dice, &format!("pillar.use{number}"), " | ", &[JINJA_FILTERS]);
        sandbox.write(&format!("salt/{number}.j2"), format!("a\nb {{{{ {printed} }}}}\n"));
        states += &format!(
            "/{number}: {{file.managed: [source: 'salt://{number}.j2', template: jinja]}}\n"
        );
        let expression = expression(dice, read, " | ", &[JINJA_FILTERS, SALT_FILTERS]);
        sandbox.write(
            &format!("pillar/u{number}.sls"),
            format!("{import}use{number}: {{{{ {expression} }}}}\n"),
        );
    }
    sandbox.write("salt/app.sls", states);
    sandbox.write("pillar/ukey.sls", format!("{import}keyed: {{{{ {{{read}: 1}} | json }}}}\n"));
    (sandbox, "--grains-dir grains")
}

fn hiera(read: &str, dice: &mut Rng) -> (Sandbox, &'static str) {
    let sandbox = Sandbox::new(&[
        ("hiera.yaml", "version: 5\nhierarchy:\n  - {name: a, paths: [s.yaml, common.yaml]}\n"),
        ("data/common.yaml", "port: 1\n"),
        ("manifests/site.pp", ""),
    ]);
    let mut blocks = String::new();
    for number in 0..USES {
        sandbox.write(&format!("facts/n{number}.yaml"), "kernel: Linux\n");
        let expression = expression(dice, read, ".", &[PUPPET_FUNCTIONS]);
        let text = format!("\"a ${{{expression}}}\"");
        let resources = format!("notify {{ {text}: }} file {{ '/a': content => {text} }}");
        blocks += &format!("node n{number} {{ {resources} }}\n");
    }
    sandbox.commit();
    sandbox.write("manifests/site.pp", blocks);
    sandbox.write("data/common.yaml", "copy: \"a %{lookup('s')}\"\nsame: \"%{alias('s')}\"\n");
    (sandbox, "--facts-dir facts")
}

type MakeProject = fn(&str, &mut Rng) -> (Sandbox, &'static str);

/// All that the commands print about one project with this canary, and what `--reveal` would add.
fn printed(make: MakeProject, plant: &Plant, seed: u64, canary: &str) -> (String, String) {
    let (sandbox, options) = make(plant.read, &mut Rng::with_seed(seed));
    let data = format!("s: {canary}\n{canary}: 1\n{canary}_version: 1.10\n");
    let variables = [
        ("CANARY", canary.to_owned()),
        ("DATA", data),
        ("VAULT_VALUE", inline("s", canary)),
        ("VAULT_FILE", encrypted(&format!("s: {canary}\n"))),
    ];
    let assignments =
        variables.map(|(name, value)| format!("{name}={}\n", shlex::try_quote(&value).unwrap()));
    sandbox.shell(&(assignments.concat() + plant.script));

    let mut lines =
        vec!["diff HEAD --files --format markdown", "check --verbose", "check --format sarif"];
    if !plant.is_plain {
        lines.extend([
            "diff HEAD --files --verbose",
            "diff HEAD --files --json --sources",
            "check --patch",
        ]);
    }
    if options.contains("facts") {
        lines.push("diff HEAD --resources --format markdown");
    }
    let ask = |line: &str| {
        let run = sandbox.run(&format!("CANARY={canary} {line} {options}"));
        format!("$ {line}\n{}{}exit {}\n", run.stdout, run.stderr, run.code)
    };
    let printed: String = lines.into_iter().map(ask).collect();
    let revealed = ask("diff HEAD --files --reveal --verbose")
        + &ask("check --reveal")
        + &ask("diff HEAD --resources --reveal");
    if plant.script.contains("gpg") {
        sandbox.shell("GNUPGHOME=~/keys gpgconf --kill all");
    }
    let scratch = sandbox.root.parent().unwrap().to_str().unwrap();
    (printed.replace(scratch, ""), revealed.replace(scratch, ""))
}

fn assert_nothing_depends_on_the_canary(make: MakeProject, plants: &[Plant]) {
    let mut that_reach = 0;
    for (plant, seed) in plants.iter().zip(0..) {
        let [one, other] = CANARIES.map(|canary| printed(make, plant, seed, canary));
        for (line, twin) in one.0.lines().zip(other.0.lines()) {
            assert_eq!(line, twin, "planted by: {}\nread by: {}", plant.script, plant.read);
        }
        assert_eq!(one.0.len(), other.0.len());
        that_reach += usize::from(one.1 != other.1);
    }
    // The test would prove nothing if the canaries were not there to be found.
    assert!(
        that_reach * 5 >= plants.len() * 4,
        "--reveal shows only {that_reach} of {} canaries",
        plants.len()
    );
}

#[test]
fn nothing_that_ansible_reaches_is_published() {
    assert_nothing_depends_on_the_canary(ansible, ANSIBLE);
}

#[test]
fn nothing_that_salt_reaches_is_published() {
    assert_nothing_depends_on_the_canary(salt, SALT);
}

#[test]
fn nothing_that_gpg_decrypts_is_published() {
    if !Sandbox::new(&[]).has_program("gpg") {
        return skip("gpg");
    }
    assert_nothing_depends_on_the_canary(salt, &[SALT_GPG]);
}

/// `puppet_secrets.rs` does the same for eyaml.
#[test]
fn nothing_that_puppet_reaches_is_published() {
    assert_nothing_depends_on_the_canary(hiera, HIERA);
}
