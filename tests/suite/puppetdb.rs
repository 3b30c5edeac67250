//! Nodes and facts from PuppetDB: a real one under `tools/puppetdb`, and ports where none answers.

use std::net::TcpListener;

use serde_json::json;

use crate::sandbox::{Sandbox, skip};

fn project() -> Sandbox {
    Sandbox::new(&[
        ("hiera.yaml", "version: 5\n"),
        ("data/common.yaml", "id: '%{facts.rack} %{trusted.extensions.pp_role} %{environment}'\n"),
    ])
}

#[track_caller]
fn assert_refused(options: &str, words: &[&str]) {
    let run = project().run(&format!("nodes {options}"));
    assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{run:?}");
    assert!(words.iter().all(|word| run.stderr.contains(word)), "{words:?} in {}", run.stderr);
}

#[test]
fn a_real_puppetdb_is_read_in_pages_over_verified_tls() {
    let variable = |name| std::env::var(format!("WHOWINS_TEST_PUPPETDB_{name}")).ok();
    let Some((port, keys)) = variable("PORT").zip(variable("KEYS")) else {
        return skip("PuppetDB; `tools/puppetdb cargo test` starts one");
    };
    let server = format!("--puppetdb https://127.0.0.1:{port} --timeout 300");
    let authority = format!("--puppetdb-cacert {keys}/ca.crt");
    let client =
        |name| format!("--puppetdb-cert {keys}/{name}.crt --puppetdb-key {keys}/{name}.key");
    let options = format!("{server} {authority} {}", client("reader"));

    let all = project().json(&format!("vars --all {options}"));
    assert_eq!(all.as_object().unwrap().len(), 501);
    assert_eq!(all["web501.example.com"], json!({"id": "r501 web staging"}));
    assert_eq!(
        project().json(&format!("get web007.example.com id {options}")),
        json!("r007 web staging")
    );
    assert!(
        project().run(&format!("vars web07.example.com {options}")).stderr.contains("did you mean")
    );

    assert_refused(&format!("{server} {}", client("reader")), &[&port, "certificate"]);
    assert_refused(&format!("{server} {authority} {}", client("stranger")), &[&port, "403"]);
    assert_refused(&format!("{server} {authority}"), &[&port]);
}

#[test]
fn a_silent_server_is_given_up_on_and_a_closed_port_is_named() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    assert_refused(
        &format!("--puppetdb http://{address} --timeout 0.2"),
        &[&address, "timed out after 200ms"],
    );
    drop(listener);
    assert_refused(&format!("--puppetdb http://{address}"), &[&address, "refused"]);
}
