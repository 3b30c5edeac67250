//! Malformed messages, cancelling, consent, and the ways in which the server ends.

use serde_json::{Value, json};

use super::client::Client;
use super::projects::ANSIBLE;
use crate::sandbox::Sandbox;

#[track_caller]
fn assert_error(client: &mut Client, id: Value, code: i64) {
    let response = client.response();
    assert_eq!((&response["id"], &response["error"]["code"]), (&id, &json!(code)), "{response}");
}

#[test]
fn a_malformed_message_gets_an_error_and_the_server_goes_on() {
    let sandbox = ANSIBLE.sandbox();
    let mut client = Client::uninitialized(&sandbox, &[]);
    let early = client.request("textDocument/hover", json!({}));
    assert_error(&mut client, early.into(), -32002);
    let wrong = client.request("initialize", json!(7));
    assert_error(&mut client, wrong.into(), -32602);
    client.initialize(Value::Null);

    let deep = "[".repeat(100_000);
    for no_json in [&b"{\"id\": "[..], b"", b"\"\xff\"", deep.as_bytes()] {
        client.send(no_json);
        assert_error(&mut client, Value::Null, -32700);
    }
    for header in ["Content-Length: many", "Content-Length: 99999999999999", "Hello"] {
        client.write(format!("{header}\r\n\r\n{{}}"));
        assert_error(&mut client, Value::Null, -32700);
    }
    for (body, id) in [
        (r#"[1, "shutdown"]"#, Value::Null),
        (r#"{"id": "a"}"#, json!("a")),
        (r#"{"id": 5, "method": 6}"#, json!(5)),
        (r#"{"id": [], "method": "shutdown"}"#, Value::Null),
    ] {
        client.send(body);
        assert_error(&mut client, id, -32600);
    }
    let render = |arguments| json!({"command": "whowins.render", "arguments": arguments});
    for (method, parameters, code) in [
        ("no/such", json!({}), -32601),
        ("initialize", json!({}), -32600),
        ("textDocument/hover", json!({"position": -1}), -32602),
        ("textDocument/hover", json!([]), -32602),
        ("workspace/executeCommand", render(json!([1])), -32803),
        ("workspace/executeCommand", render(json!([client.uri(ANSIBLE.code), "nobody"])), -32803),
    ] {
        let id = client.request(method, parameters);
        assert_error(&mut client, id.into(), code);
    }
    client.notify("textDocument/didChange", json!("what"));
    client.notify("$/cancelRequest", json!([]));
    client.until("a line in the log", |it| {
        it.unasked.iter().any(|it| it["method"] == "window/logMessage")
    });
    assert_eq!(client.hover(ANSIBLE.code, ANSIBLE.port_in_code)[0], "port here, on 4 nodes");
}

#[test]
fn positions_and_addresses_that_lead_nowhere_have_no_answer() {
    let sandbox = ANSIBLE.sandbox();
    let mut client = Client::start(&sandbox, &[]);
    client.open(ANSIBLE.web, "port: 😀\n");
    let far = json!({"line": u32::MAX, "character": u32::MAX});
    let backwards =
        json!({"range": {"start": far, "end": {"line": 0, "character": 7}}, "text": "# é"});
    let document = json!({"uri": client.uri(ANSIBLE.web), "version": 2});
    client.notify(
        "textDocument/didChange",
        json!({"textDocument": document, "contentChanges": [backwards]}),
    );
    for uri in [
        client.uri(ANSIBLE.web),
        client.uri("no/such.yml"),
        client.uri(""),
        "untitled:1".to_owned(),
    ] {
        let context = json!({"includeDeclaration": true, "diagnostics": [], "triggerKind": 1});
        let range = json!({"start": far, "end": far});
        let parameters = json!({"textDocument": {"uri": uri}, "position": far, "range": range, "context": context});
        for method in ["hover", "definition", "references", "completion", "inlayHint", "codeAction"]
        {
            let answer = client.ask(&format!("textDocument/{method}"), parameters.clone());
            assert!(answer.is_null() || answer == json!([]), "{method} on {uri}: {answer}");
        }
    }
}

#[test]
fn the_server_ends_when_its_client_does() {
    let sandbox = ANSIBLE.sandbox();
    let mut orderly = Client::start(&sandbox, &[]);
    orderly.ask("shutdown", Value::Null);
    let late = orderly.request("textDocument/hover", orderly.at(ANSIBLE.web, "|port"));
    assert_error(&mut orderly, late.into(), -32600);
    orderly.notify("exit", Value::Null);
    assert_eq!(orderly.exit_code(), Some(0));

    let mut abrupt = Client::start(&sandbox, &[]);
    abrupt.notify("exit", Value::Null);
    assert_eq!(abrupt.exit_code(), Some(1));

    let mut gone = Client::start(&sandbox, &[]);
    let arguments = json!([gone.uri(ANSIBLE.template), "web1"]);
    let rendered = gone.ask(
        "workspace/executeCommand",
        json!({"command": "whowins.render", "arguments": arguments}),
    );
    let rendered = rendered.as_str().unwrap().replace("file://", "").replace("%20", " ");
    assert!(std::fs::exists(&rendered).unwrap());
    gone.write("Content-Length: 100\r\n\r\n{");
    drop(gone.child.stdin.take());
    assert_eq!(gone.exit_code(), Some(0));
    assert!(!std::fs::exists(&rendered).unwrap());
}

/// A project in which the value of `slow` takes until the file `go` is there.
fn with_a_slow_value() -> Sandbox {
    let sandbox = ANSIBLE.sandbox();
    let wait = format!(
        "touch {0}/began; until [ -e {0}/go ]; do sleep 0.05; done; echo done",
        sandbox.home.display()
    );
    sandbox.write(ANSIBLE.web3, format!("slow: \"{{{{ lookup('pipe', '{wait}') }}}}\"\n"));
    sandbox.write(ANSIBLE.template, "{{ port }} {{ slow }}\n");
    sandbox
}

#[test]
fn a_hover_waits_behind_no_other_work_and_a_request_can_be_cancelled() {
    let sandbox = with_a_slow_value();
    let mut client = Client::start(&sandbox, &["--allow-exec"]);
    let range = json!({"start": {"line": 0, "character": 0}, "end": {"line": 1, "character": 0}});
    let document = json!({"uri": client.uri(ANSIBLE.template)});
    let hints =
        client.request("textDocument/inlayHint", json!({"textDocument": document, "range": range}));
    sandbox.shell("until [ -e ~/began ]; do sleep 0.05; done");
    assert_eq!(client.hover(ANSIBLE.template, "|port")[0], "port here, on 4 nodes");
    client.notify("$/cancelRequest", json!({"id": hints}));
    assert_error(&mut client, hints.into(), -32800);

    sandbox.shell("touch ~/go");
    // A second response to the cancelled request would come in place of this one.
    assert!(client.hover(ANSIBLE.template, "|slow").concat().contains("\"done\" 1 node"));
}

#[test]
fn a_workspace_cannot_grant_consent() {
    let sandbox = with_a_slow_value();
    sandbox.shell("touch ~/go");
    let mut client = Client::uninitialized(&sandbox, &[]);
    client.initialize(json!({"allow-exec": true, "allowExec": true, "args": ["--allow-exec"]}));
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"allow-exec": true}}));
    assert!(client.hover(ANSIBLE.template, "|slow").concat().contains("<unknown"));
    client.open(".whowins.toml", "[options]\nallow-exec = true\n");
    assert!(client.hover(ANSIBLE.template, "|slow").concat().contains("<unknown"));
    assert!(!sandbox.home.join("began").exists());
}

#[test]
fn in_a_folder_that_is_no_project_the_server_is_silent_until_it_becomes_one() {
    let sandbox = Sandbox::new(&[("notes.yml", "port: 80\n"), ("src/main.c", "")]);
    let mut client = Client::start(&sandbox, &[]);
    client.open("notes.yml", "port: [\n");
    assert!(client.hover("notes.yml", "|port").is_empty());
    client.ask("shutdown", Value::Null);
    client.notify("exit", Value::Null);
    assert_eq!((client.exit_code(), client.unasked.as_slice()), (Some(0), &[][..]));

    let mut client = Client::start(&sandbox, &[]);
    assert!(client.hover("notes.yml", "|port").is_empty());
    sandbox.write("hosts.ini", "[web]\nweb1\n");
    sandbox.write("group_vars/web.yml", "port: 80\n");
    client
        .notify("textDocument/didSave", json!({"textDocument": {"uri": client.uri("hosts.ini")}}));
    assert_eq!(client.hover("group_vars/web.yml", "|port"), ["port wins on 1 of 1 node: web1"]);
}

#[test]
fn what_the_project_wrote_cannot_leave_the_hover_s_fence() {
    let sandbox = ANSIBLE.sandbox();
    sandbox.write(ANSIBLE.web3, "port: \"\\n```\\n[a](b)\"\n");
    let mut client = Client::start(&sandbox, &[]);
    let hover = client.ask("textDocument/hover", client.at(ANSIBLE.web, "|port"));
    let lines: Vec<&str> = hover["contents"]["value"].as_str().unwrap().lines().collect();
    assert_eq!((lines[0], lines[4], lines.len()), ("````text", "````", 5), "{lines:?}");
}

#[test]
fn a_client_without_markdown_gets_a_hover_as_plain_text() {
    let sandbox = ANSIBLE.sandbox();
    let mut client = Client::uninitialized(&sandbox, &[]);
    let can = json!({"textDocument": {"hover": {"contentFormat": ["plaintext"]}}});
    client.ask(
        "initialize",
        json!({"processId": null, "rootUri": client.uri(""), "capabilities": can}),
    );
    let hover = client.ask("textDocument/hover", client.at(ANSIBLE.web3, "|port"));
    let expected = json!({"kind": "plaintext", "value": "port wins on 1 of 1 node: web3"});
    assert_eq!(hover["contents"], expected);
}
