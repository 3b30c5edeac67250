//! Real Vault, Consul and etcd servers.

use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use super::{Service, assert_fails, project, succeed};
use crate::sandbox::Sandbox;

impl Service {
    /// Sends a request as the server's administrator, and returns the reply.
    fn send(&self, method: &str, path: &str, body: &str) -> Value {
        let url = format!("http://127.0.0.1:{}{path}", self.port);
        let tokens = ["Vault", "Consul"].map(|name| format!("-HX-{name}-Token: {}", self.secret));
        let mut curl = Command::new("curl");
        curl.args([
            "--fail-with-body",
            "--silent",
            "--noproxy",
            "*",
            "-X",
            method,
            "--data-raw",
            body,
            &url,
        ]);
        serde_json::from_str(&succeed(curl.args(tokens))).unwrap_or_default()
    }

    /// A project that logs in to this Vault by `auth`, and has the source `vault: SOURCE`.
    fn vault(&self, auth: &str, source: &str) -> Sandbox {
        project(&format!(
            "vault:\n  server: {{url: 'http://127.0.0.1:{}'}}\n  auth: {auth}\next_pillar:\n  - vault: {source}",
            self.port
        ))
    }

    fn root_token(&self) -> String {
        format!("{{method: token, token: {}}}", self.secret)
    }
}

#[test]
fn vault_gives_the_newest_version_from_mounts_of_both_kinds() {
    let Some(vault) = Service::named("VAULT") else { return };
    vault.send(
        "POST",
        "/v1/sys/mounts/teams/old",
        r#"{"type": "kv", "options": {"version": "1"}}"#,
    );
    vault.send("POST", "/v1/teams/old/web1", r#"{"a": "one"}"#);
    vault.send("POST", "/v1/secret/data/newest/web1", r#"{"data": {"b": "first"}}"#);
    vault.send("POST", "/v1/secret/data/newest/web1", r#"{"data": {"b": {"port": 443}}}"#);
    let project = vault
        .vault(&vault.root_token(), "teams/old/{minion}\n  - vault: path=secret/newest/{minion}");
    assert_eq!(
        project.json("vars --all --allow-net --reveal"),
        json!({"web1": {"files": true, "a": "one", "b": {"port": 443}}, "web2": {"files": true}})
    );
    assert_eq!(project.json("get web1 b --allow-net"), json!({"port": {"$masked": "secret"}}));
    assert_eq!(
        project.json("explain web1 a --allow-net")["sources"][0]["origin"],
        "vault teams/old/web1"
    );
}

#[test]
fn a_deleted_secret_is_empty() {
    let Some(vault) = Service::named("VAULT") else { return };
    vault.send("POST", "/v1/secret/data/deleted", r#"{"data": {"a": 1}}"#);
    vault.send("DELETE", "/v1/secret/data/deleted", "");
    let project = vault.vault(&vault.root_token(), "{path: secret/deleted, nesting_key: in}");
    assert_eq!(project.json("vars web1 --allow-net"), json!({"files": true, "in": {}}));
}

#[test]
fn an_approle_reads_what_its_policy_allows_and_no_more() {
    let Some(vault) = Service::named("VAULT") else { return };
    let policy = json!({"policy": r#"path "secret/data/role/open" { capabilities = ["read"] }"#});
    vault.send("PUT", "/v1/sys/policies/acl/narrow", &policy.to_string());
    vault.send("POST", "/v1/sys/auth/approle", r#"{"type": "approle"}"#);
    vault.send(
        "POST",
        "/v1/auth/approle/role/salt",
        r#"{"token_policies": "narrow", "role_id": "the-role"}"#,
    );
    let secret_id =
        vault.send("POST", "/v1/auth/approle/role/salt/secret-id", "{}")["data"]["secret_id"]
            .clone();
    for name in ["open", "closed"] {
        vault.send(
            "POST",
            &format!("/v1/secret/data/role/{name}"),
            &json!({"data": {name: 1}}).to_string(),
        );
    }
    let auth = format!("{{method: approle, role_id: the-role, secret_id: {secret_id}}}");
    assert_eq!(
        vault.vault(&auth, "secret/role/open").json("get web1 open --allow-net --reveal"),
        1
    );
    assert_fails(&vault.vault(&auth, "secret/role/closed"), "", &["ext_pillar vault", "403"]);
    let wrong =
        vault.vault("{method: approle, role_id: the-role, secret_id: made-up}", "secret/role/open");
    assert!(!assert_fails(&wrong, "", &["HTTP 400"]).contains("made-up"));
}

#[test]
fn vault_refuses_a_wrong_token() {
    let Some(vault) = Service::named("VAULT") else { return };
    let stderr =
        assert_fails(&vault.vault("{token: made-up}", "secret/a"), "", &["403", &vault.port]);
    assert!(!stderr.contains("made-up"), "{stderr}");
}

#[test]
fn a_path_made_from_a_secret_is_not_shown() {
    let Some(vault) = Service::named("VAULT") else { return };
    vault.send("POST", "/v1/secret/data/pointer", r#"{"data": {"to": "hidden-place"}}"#);
    vault.send("POST", "/v1/secret/data/hidden-place", r#"{"data": {"found": 1}}"#);
    let project =
        vault.vault(&vault.root_token(), "secret/pointer\n  - vault: secret/{pillar[to]}");
    assert_eq!(
        project.json("explain web1 found --allow-net")["sources"][0]["origin"],
        "vault secret/***"
    );
}

#[test]
fn tls_is_verified_and_a_sealed_vault_says_so() {
    let Some(sealed) = Service::named("SEALED_VAULT") else { return };
    let with = |verify: &str| {
        let server = format!("{{url: 'https://127.0.0.1:{}', verify: {verify}}}", sealed.port);
        project(&format!(
            "vault: {{server: {server}, auth: {{token: made-up}}}}\next_pillar: [vault: secret/a]"
        ))
    };
    assert_fails(&with("null"), "", &["certificate"]);
    assert_fails(&with("false"), "", &["certificate"]);
    assert_fails(
        &with(&std::env::var("WHOWINS_TEST_SEALED_VAULT_CA").unwrap()),
        "",
        &["503", "sealed"],
    );
}

#[test]
fn consul_gives_thousands_of_keys_to_its_token_only() {
    let Some(consul) = Service::named("CONSUL") else { return };
    // A transaction takes at most 64 keys. The value is "7" in base64.
    for batch in 0..32 {
        let keys = (0..64)
            .map(|index| json!({"KV": {"Verb": "set", "Key": format!("many/{batch}/{index}"), "Value": "Nw=="}}));
        consul.send("PUT", "/v1/txn", &keys.collect::<Value>().to_string());
    }
    let with = |token: &str, root: &str| {
        project(&format!(
            "kv: {{consul.port: {}, consul.token: {token}}}\next_pillar: [consul: kv root={root} pillar_root=kv]",
            consul.port
        ))
    };
    let tree = with(&consul.secret, "many").json("get web1 kv --allow-net");
    let values =
        tree.as_object().unwrap().values().flat_map(|batch| batch.as_object().unwrap().values());
    assert_eq!(values.filter(|value| **value == 7).count(), 2048);
    assert_eq!(with(&consul.secret, "nothing").json("get web1 kv --allow-net"), json!({}));
    assert!(
        !assert_fails(&with("made-up", "many"), "", &["ext_pillar consul", "403"])
            .contains("made-up")
    );
}

#[test]
fn etcd_gives_text_and_empty_directories() {
    let Some(etcd) = Service::named("ETCD") else { return };
    etcd.send("PUT", "/v2/keys/tree/web1/app/port", "value=80");
    etcd.send("PUT", "/v2/keys/tree/web1/spare", "dir=true");
    let project = project(&format!(
        "kv: {{etcd.port: {}}}\next_pillar: [etcd: kv root=/tree/%(minion_id)s]",
        etcd.port
    ));
    assert_eq!(
        project.json("vars --all --allow-net"),
        json!({"web1": {"files": true, "app": {"port": "80"}, "spare": {}}, "web2": {"files": true}})
    );
}

#[test]
fn another_server_on_etcds_port_is_no_empty_tree() {
    let Some(vault) = Service::named("VAULT") else { return };
    assert_fails(
        &project(&format!("kv: {{etcd.port: {}}}\next_pillar: [etcd: kv root=/a]", vault.port)),
        "",
        &["ext_pillar etcd"],
    );
}

#[test]
fn each_server_may_be_down_or_silent() {
    let sources = [
        "vault: {url: 'http://127.0.0.1:PORT', auth: {token: t}}\next_pillar: [vault: secret/a]",
        "kv: {consul.port: PORT}\next_pillar: [consul: kv]",
        "kv: {etcd.port: PORT}\next_pillar: [etcd: kv]",
        "postgres: {host: 127.0.0.1, port: PORT}\next_pillar: [postgres: ['SELECT %s']]",
        "mysql: {host: 127.0.0.1, port: PORT}\next_pillar: [mysql: ['SELECT %s']]",
    ];
    // The local end of a connection is a port of ours on which nothing listens.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(silent.local_addr().unwrap()).unwrap();
    for source in sources {
        for (address, options, cause) in [
            (held.local_addr(), "", "refused"),
            (silent.local_addr(), "--timeout 0.3", "timed out"),
        ] {
            let port = address.unwrap().port().to_string();
            assert_fails(&project(&source.replace("PORT", &port)), options, &[cause, &port]);
        }
    }
}

#[test]
fn a_vault_mount_that_does_not_exist_is_no_missing_secret() {
    let Some(vault) = Service::named("VAULT") else { return };
    assert_fails(
        &vault.vault(&vault.root_token(), "unmounted/web1"),
        "",
        &["no mount", "unmounted/web1"],
    );
}

#[test]
fn salt_3007_has_a_vault_source_of_its_own() {
    let Some(vault) = Service::named("VAULT") else { return };
    for name in ["one", "two"] {
        vault.send(
            "POST",
            &format!("/v1/secret/data/3007/{name}"),
            &json!({"data": {"list": [name]}}).to_string(),
        );
    }
    for source in ["secret/3007/one", "{path: secret/3007/one}"] {
        assert_fails(&vault.vault(&vault.root_token(), source), "--salt-version 3007", &["path"]);
    }
    let source =
        "{conf: 'path=secret/3007/{pillar[names]}', merge_lists: false}\npillar_merge_lists: true";
    let project = vault.vault(&vault.root_token(), source);
    let list = |version| {
        project.run(&format!("get web1 list --allow-net --reveal --salt-version {version}"))
    };
    project.write("pillar/a.sls", "names: [one, two]");
    assert_eq!(list(3007).stdout.trim(), r#"list=["one", "two"]"#);
    assert_eq!(list(3008).stdout.trim(), r#"list=["two"]"#);
    project.write("pillar/a.sls", "names: {one: 1}");
    assert_eq!([list(3007).code, list(3008).code], [1, 0]);
}

#[test]
fn a_path_that_consul_hides_is_no_empty_one() {
    let Some(consul) = Service::named("CONSUL") else { return };
    consul.send("PUT", "/v1/kv/hidden/port", "80");
    let project = project(&format!(
        "kv: {{consul.port: {}}}\next_pillar: [consul: kv root=hidden]",
        consul.port
    ));
    assert_fails(&project, "", &["ACLs", "/hidden/"]);
}

#[test]
fn etcd_version_2_does_not_answer_for_version_3() {
    let Some(etcd) = Service::named("ETCD") else { return };
    etcd.send("PUT", "/v2/keys/stale/port", "value=80");
    let profile = format!("kv: {{etcd.port: {}, etcd.require_v2: false}}", etcd.port);
    assert_fails(
        &project(&format!("{profile}\next_pillar: [etcd: kv root=/stale]")),
        "",
        &["require_v2"],
    );
}
