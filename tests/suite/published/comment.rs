//! Plain-text credentials and long values in a comment, and in the messages of `check`.

use super::{CANARY, committed, discreet};
use crate::sandbox::Sandbox;

#[test]
fn a_copy_of_a_credential_is_masked_however_it_was_made() {
    let sandbox = committed();
    let data = format!(
        "db: {{password: &same {CANARY}, port: 5432}}
aliased: *same
pasted: user app with {CANARY}
encoded: '{{{{ db.password | reverse }}}}'
whole: '{{{{ db | to_json | b64encode }}}}'
plain: '{{{{ db.port + 1 }}}}'
"
    );
    sandbox.write("group_vars/web.yml", data);
    let comment = discreet(&sandbox, "diff HEAD --render --format markdown").stdout;
    assert_eq!(comment.matches("<secret>").count(), 5, "{comment}");
    assert!(comment.contains("5432") && comment.contains("5433"), "{comment}");
}

#[test]
fn a_credential_that_only_a_template_names_is_masked() {
    let sandbox =
        Sandbox::new(&[("pillar/top.sls", "base: {web1: [a]}\n"), ("pillar/a.sls", "port: 1\n")]);
    sandbox.commit();
    sandbox.write(
        "pillar/a.sls",
        format!("{{% set db_pass = '{CANARY}' %}}\nport: 8443\ndsn: app {{{{ db_pass }}}}\n"),
    );
    let comment = discreet(&sandbox, "diff HEAD --format markdown");
    assert!(comment.code == 0 && comment.stdout.contains("8443"), "{comment:?}");
}

#[test]
fn a_finding_does_not_quote_a_credential() {
    let sandbox = Sandbox::new(&[
        ("hiera.yaml", "version: 5\n"),
        ("data/common.yaml", &format!("app::password: {CANARY}\n")),
        ("manifests/site.pp", "fail(\"refused: ${upcase(lookup('app::password'))}\")\n"),
        ("facts/n1.yaml", "kernel: Linux\n"),
    ]);
    let run = discreet(&sandbox, "check --facts-dir facts");
    assert!(run.stdout.contains("refused: <secret>"), "{run:?}");
}

#[test]
fn long_values_show_where_they_differ() {
    let sandbox = committed();
    let long = "word ".repeat(100);
    sandbox.write("group_vars/all.yml", format!("text: {long}old\nlist: [{long}first]\n"));
    sandbox.commit();
    sandbox.write("group_vars/all.yml", format!("text: {long}new\nlist: [{long}second]\n"));
    for format in ["markdown", "text"] {
        let shown = sandbox.run(&format!("diff HEAD --format {format}")).stdout;
        assert!(
            ["old\"", "new\"", "first\"", "second\""].iter().all(|end| shown.contains(end)),
            "{shown}"
        );
        assert!(shown.len() < 1000, "{shown}");
    }
}
