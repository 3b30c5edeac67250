//! Each row of the manual's table, and each way in which the files can change, in Neovim and for
//! each system.

use serde_json::json;

use super::neovim::{Neovim, lines_of_hover};
use super::projects::{ANSIBLE, PUPPET, Project, SALT};
use crate::sandbox::Sandbox;

/// Makes a test of each function for each system.
macro_rules! for_each_system {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[test]
            fn ansible() {
                in_neovim(&ANSIBLE, $test);
            }

            #[test]
            fn puppet() {
                in_neovim(&PUPPET, $test);
            }

            #[test]
            fn salt() {
                in_neovim(&SALT, $test);
            }
        }
    )*};
}

for_each_system!(
    hover,
    definition,
    references,
    completion,
    rename,
    inlay_hints,
    diagnostics_and_their_fix,
    a_template_opens_rendered,
    an_unsaved_edit_changes_a_hover_in_another_file,
    a_change_on_the_disk,
    a_broken_buffer_keeps_the_last_good_answers,
    utf_16_with_crlf_and_a_byte_order_mark,
    a_secret_stays_masked,
);

fn in_neovim(project: &Project, test: fn(&Project, &Sandbox, &mut Neovim)) {
    let sandbox = project.sandbox();
    if let Some(mut neovim) = Neovim::start(&sandbox) {
        test(project, &sandbox, &mut neovim);
    }
}

/// The hover on the port in the code, while the files are as they were written.
fn ports(it: &Project) -> [String; 4] {
    [
        format!("{} here, on 4 nodes", it.key("port")),
        format!("8080 2 nodes {}:1 web1, web2", it.web),
        format!("80 1 node {}:1 db1", it.common),
        format!("9090 1 node {}:1 web3", it.web3),
    ]
}

/// Values that are equally common come in the order of the fleet, which is each system's own.
#[track_caller]
fn assert_ports(it: &Project, mut hover: Vec<String>) {
    hover[2..4].sort();
    assert_eq!(hover[..4], ports(it));
}

fn hover(it: &Project, _: &Sandbox, neovim: &mut Neovim) {
    let on_use = neovim.go(it.code, it.port_in_code).hover();
    assert_eq!(on_use.len(), 4, "{on_use:?}");
    assert_ports(it, on_use);
    let tls =
        [format!("true 3 nodes {}:3 web1, web2, web3", it.web), "undefined 1 node db1".into()];
    assert_eq!(neovim.go(it.code, it.tls_in_code).hover()[1..], tls);

    let on_definition = [
        format!("{} wins on 2 of 3 nodes: web1, web2", it.key("port")),
        "on 1 node, it loses to".to_owned(),
        format!("9090 1 node {}:1 web3", it.web3),
    ];
    assert_eq!(neovim.go(it.web, "|port").hover(), on_definition);
    assert!(neovim.go(it.web, "80|80").hover().is_empty());
}

fn definition(it: &Project, _: &Sandbox, neovim: &mut Neovim) {
    let [common, web, web3] =
        [it.common, it.web, it.web3].map(|file| format!("{file}:1 {}", it.key("port")));
    let winners = neovim.go(it.code, it.port_in_code).list_of(json!(["definition"]));
    assert_eq!((winners.len(), &winners[0]), (3, &web));
    assert!(winners.contains(&common) && winners.contains(&web3), "{winners:?}");
    assert_eq!(neovim.go(it.common, "|port").list_of(json!(["definition"])), [web, web3]);
    assert!(neovim.go(it.web3, "|port").list_of(json!(["definition"])).is_empty());
}

fn references(it: &Project, sandbox: &Sandbox, neovim: &mut Neovim) {
    let printed = sandbox.json(&format!("uses {}", it.key("port")));
    let place = |found: &serde_json::Value| {
        format!("{}:{} port", found["file"].as_str().unwrap(), found["line"])
    };
    let uses: Vec<String> = printed.as_array().unwrap().iter().map(place).collect();
    assert!(uses.contains(&format!("{}:1 port", it.code)), "{uses:?}");
    for (file, needle) in [(it.code, it.port_in_code), (it.web, "|port")] {
        assert_eq!(neovim.go(file, needle).list_of(json!(["references", false])), uses);
        let mut definitions = neovim.list_of(json!(["references", true])).split_off(uses.len());
        let mut expected =
            [it.common, it.web, it.web3].map(|file| format!("{file}:1 {}", it.key("port")));
        definitions.sort();
        expected.sort();
        assert_eq!(definitions, expected);
    }
}

fn completion(it: &Project, _: &Sandbox, neovim: &mut Neovim) {
    let offers =
        |offered: &[String], start: String| offered.iter().any(|it| it.starts_with(&start));
    neovim.go(it.code, "|").call(json!(["append", format!("{}po", it.half_typed)]));
    let offered = neovim.list_of(json!(["completions"]));
    assert!(
        offers(&offered, it.key("port 8080")) && offers(&offered, it.key("tls true")),
        "{offered:?}"
    );
    let line = neovim.text_of(json!(["complete", it.key("port")]));
    assert_eq!(line, format!("{}port", it.half_typed));

    neovim.go(it.web3, "|").call(json!(["append", it.key("u")]));
    let offered = neovim.list_of(json!(["completions"]));
    assert!(offers(&offered, it.key("user \"www\"")), "{offered:?}");
    assert!(offers(&offered, format!("{} ", it.only_in_code)), "{offered:?}");
    assert_eq!(neovim.text_of(json!(["complete", it.key("user")])), it.key("user"));
}

fn rename(it: &Project, sandbox: &Sandbox, neovim: &mut Neovim) {
    let refusal = neovim.go(it.web, "|tls").text_of(json!(["rename", it.key("user")]));
    assert!(refusal.contains("is set here already"), "{refusal}");
    let by_command = it.sandbox();
    let patch = by_command.run(&format!("rename {} {}", it.key("tls"), it.key("https")));
    assert!(patch.stdout.contains(it.code), "{patch:?}");
    by_command.write("patch", patch.stdout);
    by_command.shell("git apply patch");
    assert_eq!(neovim.go(it.code, it.tls_in_code).text_of(json!(["rename", it.key("https")])), "");
    for file in [it.code, it.common, it.web] {
        assert_eq!(sandbox.read(file), by_command.read(file));
    }
}

fn inlay_hints(it: &Project, sandbox: &Sandbox, neovim: &mut Neovim) {
    sandbox.write(it.new_for_web1, format!("{}: 1\n", it.key("tls")));
    sandbox.write(it.web3, format!("{}: 9090\n{}: 3\n", it.key("port"), it.key("tls")));
    sandbox.write(&it.web3.replace("web3", "web2"), format!("{}: 2\n", it.key("tls")));
    let code = neovim.go(it.code, "|").text_of(json!(["hinted"]));
    let first = code.lines().next().unwrap().replace(['\'', ')', ']'], "");
    assert!(first.contains("port«3 values»") && first.contains("user«\"www\"»"), "{code}");
    let prefix = it.prefix;
    let web = format!(
        "{prefix}port: 8080«wins on 2 of 3»\n{prefix}user: www\n{prefix}tls: true«never wins»\n"
    );
    assert_eq!(neovim.go(it.web, "|").text_of(json!(["hinted"])), web);
}

fn diagnostics_and_their_fix(it: &Project, _: &Sandbox, neovim: &mut Neovim) {
    let rule = "redundant-override";
    let found = neovim.go(it.web, "|user").list_of(json!(["diagnostics", rule, true]));
    assert_eq!(found, [format!("2 {}", it.key("user"))]);
    let fixed = neovim.text_of(json!(["act", "Remove"]));
    assert_eq!(fixed, format!("{}: 8080\n{}: true\n", it.key("port"), it.key("tls")));
    neovim.call(json!(["diagnostics", rule, false]));

    neovim.call(json!(["append", format!("{}: 1", it.key("port"))]));
    let repeated = neovim.list_of(json!(["diagnostics", "duplicate-key", true]));
    assert!(repeated[0].contains("port"), "{repeated:?}");
}

fn a_template_opens_rendered(it: &Project, _: &Sandbox, neovim: &mut Neovim) {
    neovim.go(it.web3, "|9090").replace("9090", "9191");
    let rendered = neovim.go(it.template, "|").text_of(json!(["act", "Open rendered for web3"]));
    assert!(rendered.starts_with("é😀 listen 9191 as www\n"), "{rendered}");
}

fn an_unsaved_edit_changes_a_hover_in_another_file(
    it: &Project,
    sandbox: &Sandbox,
    neovim: &mut Neovim,
) {
    assert_ports(it, neovim.go(it.code, it.port_in_code).hover());
    neovim.go(it.web, "|8080").replace("8080", "8181");
    assert_eq!(
        neovim.go(it.code, it.port_in_code).hover()[1],
        format!("8181 2 nodes {}:1 web1, web2", it.web)
    );

    neovim.go(it.new_for_web1, "|").replace("", &format!("{}: 1", it.key("port")));
    let hover = neovim.go(it.code, it.port_in_code).hover();
    assert!(hover.contains(&format!("1 1 node {}:1 web1", it.new_for_web1)), "{hover:?}");
    assert!(!sandbox.root.join(it.new_for_web1).exists() && sandbox.read(it.web).contains("8080"));

    neovim.call(json!(["command", format!("bwipeout! {} {}", it.web, it.new_for_web1)]));
    assert_ports(it, neovim.hover());
}

fn a_change_on_the_disk(it: &Project, sandbox: &Sandbox, neovim: &mut Neovim) {
    assert_ports(it, neovim.go(it.code, it.port_in_code).hover());
    sandbox.write(it.web3, format!("{}: 7070\n", it.key("port")));
    let hover = lines_of_hover(&neovim.text_of(json!(["hover_with", "7070"])));
    assert!(hover.contains(&format!("7070 1 node {}:1 web3", it.web3)), "{hover:?}");
    std::fs::remove_file(sandbox.root.join(it.web3)).unwrap();
    neovim.call(json!(["hover_with", "web1, web2, web3"]));
}

fn a_broken_buffer_keeps_the_last_good_answers(it: &Project, _: &Sandbox, neovim: &mut Neovim) {
    neovim.go(it.web, "|8080").replace("8080", "8181");
    neovim.go(it.web, "|").replace("", "oops: ]\n");
    assert_eq!(neovim.list_of(json!(["diagnostics", "load-error", true])), ["1 oops: ]"]);
    // The key has moved down by a line, and is still found.
    assert!(neovim.go(it.web, "|port").hover()[0].contains("wins on 2 of 3"));
    // An edit of another file still counts.
    neovim.go(it.web3, "|9090").replace("9090", "9191");
    let hover = neovim.go(it.code, it.port_in_code).hover();
    assert!(
        hover[1].starts_with("8181 2 nodes") && hover.concat().contains("9191 1 node"),
        "{hover:?}"
    );
    assert!(hover[4].starts_with(&format!("as it was before {}:1", it.web)), "{hover:?}");
    assert_eq!(
        neovim.list_of(json!(["definition"]))[0],
        format!("{}:2 {}", it.web, it.key("port"))
    );

    neovim.go(it.web, "oops: |]").replace("]", "1").call(json!([
        "diagnostics",
        "load-error",
        false
    ]));
    assert_eq!(
        neovim.go(it.code, it.port_in_code).hover()[1],
        format!("8181 2 nodes {}:2 web1, web2", it.web)
    );
}

fn utf_16_with_crlf_and_a_byte_order_mark(it: &Project, sandbox: &Sandbox, neovim: &mut Neovim) {
    for file in [it.code, it.web] {
        sandbox.write(file, sandbox.read(file).replace('\n', "\r\n"));
    }
    sandbox.write(it.common, format!("\u{feff}{}", sandbox.read(it.common)));
    sandbox.write(it.web3, format!("{{\"😀é\": 1, \"{}\": 9090}}\r\n", it.key("port")));
    neovim.call(json!(["offer", "utf-16"]));
    assert_eq!(neovim.text_of(json!(["go", it.code, it.port_in_code])), "utf-16");
    assert_ports(it, neovim.hover());
    assert!(neovim.list_of(json!(["definition"])).contains(&format!(
        "{}:1 {}",
        it.web3,
        it.key("port")
    )));
    assert!(neovim.list_of(json!(["references", false])).contains(&format!("{}:1 port", it.code)));
    assert!(neovim.go(it.common, "|port").hover()[0].contains("wins on 2 of 5"));

    neovim.go(it.web3, "|9090").replace("9090", "\"ü😀\"");
    neovim.go(it.web, "|user").call(json!(["diagnostics", "redundant-override", true]));
    assert_eq!(neovim.text_of(json!(["act", "Remove"])).lines().count(), 2);
    let hover = neovim.go(it.code, it.port_in_code).hover();
    assert!(hover.contains(&format!("\"ü😀\" 1 node {}:1 web3", it.web3)), "{hover:?}");
}

fn a_secret_stays_masked(it: &Project, sandbox: &Sandbox, neovim: &mut Neovim) {
    if it.template != it.code {
        sandbox.write(it.template, "<%= $app::secret %>\n");
    }
    let secret = sandbox.json(&format!("get web1 {} --reveal", it.secret));
    let hover = neovim.go(it.code, it.secret_in_code).hover();
    assert!(hover[1].starts_with("<secret> 4 nodes"), "{hover:?}");
    let hinted = neovim.text_of(json!(["hinted"]));
    assert!(hinted.contains("«<secret>»"), "{hinted}");
    let rendered = neovim.go(it.template, "|").text_of(json!(["act", "Open rendered for web1"]));
    assert!(rendered.contains("<secret>"), "{rendered}");
    let half_typed = it.half_typed.trim_end_matches(it.prefix).to_owned()
        + it.secret.trim_end_matches("password");
    neovim.go(it.code, "|").call(json!(["append", half_typed]));
    let offered = neovim.list_of(json!(["completions"]));
    assert!(offered.iter().any(|it| it.starts_with("db_password <")), "{offered:?}");
    let all = [hover.concat(), hinted, rendered, offered.concat()].concat();
    assert!(!all.contains(secret.as_str().unwrap()), "{all}");
}
