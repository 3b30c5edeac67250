//! No secret reaches stdout or stderr unrevealed, whatever is made of it and however that fails.

use aes::Aes256;
use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::sandbox::Sandbox;

/// Every secret here has this in it, the vault's password too.
const WORD: &str = "zebra";
pub const PASSWORD: &str = "zebra-opens";

/// Templates that use a secret or fail on it. `S` stands for the secret's name.
const USES: &str = r#"
- "{{ S }}"
- "a{{ S | upper }}b"
- "{{ [1, {'k': S}] }}"
- "{{ {S: 1} }}"
- "{{ {'a': 1} | combine({S: 1}) }}"
- "{{ [{'key': S, 'value': 1}] | items2dict }}"
- "{{ {'a': S} | to_json }}"
- "{{ {'a': S} | to_nice_yaml | from_yaml }}"
- "{{ (S ~ ': 1') | from_yaml }}"
- "{{ S | b64encode | b64decode }}"
- "{{ S.split('-') | flatten | unique }}"
- "{% set a = [] %}{% for part in S.split('-') %}{{ a.append(part) }}{% endfor %}{{ a }}"
- "{% set a = {} %}{{ a.update({S: 1}) }}{{ a }}"
- "{% set a %}[{{ S | to_json }}]{% endset %}{{ a }}"
- "{{ ('http://' ~ S) | urlsplit }}"
- "{{ query('list', S, 1) }} {{ lookup('items', [S, S]) }}"
- "{{ lookup('template', 'plain.j2', template_vars={'given': S}) }}"
- "{{ {}[S] }}"
- "{{ hostvars[S].a }}"
- "{{ hostvars.b[S] }}"
- "{{ groups[S] }}"
- "{{ lookup('vars', S) }}"
- "{{ lookup('env', S) }}"
- "{{ lookup('file', S) }}"
- "{{ lookup('template', S) }}"
- "{{ lookup(S) }}"
- "{{ [1] | map(S) | list }}"
- "{{ 'a' is version(S, S) }}"
- "{{ 'a' | regex_search('(' ~ S) }}"
- "{{ nothing | mandatory(S) }}"
- "{{ undef(S) }}"
- "{{ [{'k': S}, {'k': S}] | rekey_on_member('k') }}"
- "{{ '10.0.0.1' | ipaddr(S) }}"
- "{{ S | from_json }}"
"#;

pub fn encrypted(text: &str) -> String {
    let salt = [7; 32];
    let mut keys = [0; 80];
    pbkdf2::pbkdf2_hmac::<Sha256>(PASSWORD.as_bytes(), &salt, 10_000, &mut keys);
    let padding = 16 - text.len() % 16;
    let mut bytes = [text.as_bytes(), &vec![padding as u8; padding]].concat();
    ctr::Ctr128BE::<Aes256>::new_from_slices(&keys[..32], &keys[64..])
        .unwrap()
        .apply_keystream(&mut bytes);
    let signature = <Hmac<Sha256> as KeyInit>::new_from_slice(&keys[32..64])
        .unwrap()
        .chain_update(&bytes)
        .finalize();
    let body =
        [hex::encode(salt), hex::encode(signature.into_bytes()), hex::encode(bytes)].join("\n");
    format!("$ANSIBLE_VAULT;1.1;AES256\n{}\n", hex::encode(body))
}

/// Returns a line of YAML that sets the key to a `!vault` value.
pub fn inline(key: &str, text: &str) -> String {
    format!("{key}: !vault |\n  {}\n", encrypted(text).trim_end().replace('\n', "\n  "))
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new(&[
        ("ansible.cfg", "[defaults]\ninventory = hosts\nvault_password_file = key\n"),
        ("key", PASSWORD),
        ("hosts", "a\nb\n"),
        ("templates/plain.j2", "{{ given }}\n"),
        ("group_vars/all/inline.yml", &inline("inlined", "zebra-inline")),
        (
            "group_vars/all/vault.yml",
            &encrypted("filed: zebra-file\nnested: {list: [zebra-item]}\n"),
        ),
        ("files/locked", &encrypted("zebra-looked-up")),
    ]);
    std::fs::write(sandbox.home.join("outside"), "zebra-outside").unwrap();
    sandbox
}

/// Runs the commands, asserts that none prints a secret, and returns all that they print.
fn said(sandbox: &Sandbox, lines: impl IntoIterator<Item = String>) -> String {
    let outputs = lines.into_iter().map(|line| {
        let run = sandbox.run(&format!("API_TOKEN=zebra-environment {line}"));
        let said = run.stdout + &run.stderr;
        assert!(
            !said.to_lowercase().contains(WORD) && !said.contains("panicked"),
            "{line}:\n{said}"
        );
        said
    });
    outputs.collect()
}

#[test]
fn no_command_shows_a_secret_from_any_source() {
    let sandbox = project();
    let looked_up = "read:\n- \"{{ lookup('env', 'API_TOKEN') }}\"\n- \"{{ lookup('file', '~/outside') }}\"\n\
        - \"{{ lookup('file', 'locked') }}\"\n- \"{{ lookup('file', 'key') }}\"\n- \"{{ hostvars.b.filed }}\"\n";
    sandbox.write("host_vars/a.yml", looked_up);
    sandbox.commit();
    sandbox.write("host_vars/b.yml", encrypted("filed: zebra-changed\nmade: \"zebra {{ 1 }}\"\n"));
    let lines = "vars --all,vars a --sources,get a filed,explain b filed,explain a read,explain b made,where filed,\
        where filed --all-definitions,compare a b,place filed a,export,diff HEAD,check";
    for line in lines.split(',') {
        let options = ["", "--render", "--render --json"];
        assert!(!said(&sandbox, options.map(|options| format!("{line} {options}"))).is_empty());
    }
    assert!(said(&sandbox, ["diff HEAD --render --format markdown".to_owned()]).contains("secret"));

    let revealed = sandbox.json("API_TOKEN=zebra-environment get a read --render --reveal");
    let expected =
        ["zebra-environment", "zebra-outside", "zebra-looked-up", PASSWORD, "zebra-changed"];
    assert_eq!(revealed, serde_json::json!(expected));
}

#[test]
fn no_template_shows_the_secret_that_it_uses_or_fails_on() {
    let sandbox = project();
    let uses: Vec<_> = USES.lines().filter_map(|line| line.strip_prefix("- ")).collect();
    let variables = uses
        .iter()
        .enumerate()
        .map(|(at, text)| format!("t{at}: {}\n", text.replace('S', "inlined")));
    sandbox.write("host_vars/a.yml", variables.collect::<String>());
    let whole = ["2.18", "2.22"]
        .map(|release| format!("vars a --render --verbose --ansible-version {release}"));
    let each = (0..uses.len()).map(|at| format!("explain a t{at} --render"));
    assert!(said(&sandbox, whole.into_iter().chain(each)).contains("<secret>"));
    assert_eq!(sandbox.json("get a t1 --render --reveal"), "aZEBRA-INLINEb");
}

#[test]
fn a_mistake_in_encrypted_text_is_reported_without_that_text() {
    let sandbox = project();
    let mistakes = [
        ("host_vars/a.yml", "k: [zebra\n", "vars a"),
        ("host_vars/a.yml", "k: !zebra 1\nj: *zebra\n", "vars a"),
        (
            "host_vars/a.yml",
            "k: \"{{ zebra }}\"\nj: \"{{ 1 | zebra }}\"\ni: \"{% zebra %}\"\n",
            "vars a --render",
        ),
        ("host_vars/a.yml", "k: \"{{ zebra }}\"\n", "explain a k --render"),
        ("more", "c password=zebra zebra\n", "vars --all -i more"),
        ("more.toml", "[g.vars]\nk = zebra\n", "vars --all -i more.toml"),
    ];
    for (file, text, line) in mistakes {
        sandbox.write(file, encrypted(text));
        assert!(said(&sandbox, [line.to_owned()]).contains(&format!("{file}:")), "{text}");
    }
}

#[test]
fn nothing_is_named_after_a_secret() {
    let sandbox = project();
    let plugin = "plugin: constructed\nuse_vars_plugins: true\ncompose: {made: filed ~ '!'}\nkeyed_groups: [{key: filed}]\n";
    sandbox.write("built.yml", plugin);
    sandbox.write("site.yml", "- hosts: all\n  vars_files: ['{{ filed }}.yml']\n");
    assert!(
        said(&sandbox, ["graph -i hosts -i built.yml".to_owned()]).contains("named after a secret")
    );
    assert!(
        said(&sandbox, ["get a made -i hosts -i built.yml".to_owned()])
            .starts_with("made=<secret>")
    );
    assert!(
        said(&sandbox, ["explain a k --playbook site.yml".to_owned()])
            .contains("made from a secret")
    );
}
