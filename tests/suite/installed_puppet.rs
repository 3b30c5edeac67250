//! `--use-puppet`: the real Puppet compiles in place of whowins.

use serde_json::json;

use crate::sandbox::{Sandbox, skip};

const OPTIONS: &str = "--facts-dir facts --use-puppet --allow-exec --reveal";

fn project() -> Sandbox {
    Sandbox::new(&[
        ("hiera.yaml", "version: 5\nhierarchy: [{name: Site, path: '%{facts.site}.yaml'}]\n"),
        ("data/lyon.yaml", "app::word: stressed\n"),
        ("facts/web1.yaml", "site: lyon\ntrusted: {extensions: {pp_role: web}}\n"),
        ("manifests/site.pp", "include app\n"),
        (
            "modules/app/manifests/init.pp",
            "class app ($word) {\n  \
             file { '/motd': content => \"${app::mirror($word)} ${trusted[extensions][pp_role]}\" }\n  \
             ~> service { 'app': }\n}\n",
        ),
        (
            "modules/app/lib/puppet/functions/app/mirror.rb",
            "Puppet::Functions.create_function(:'app::mirror') do\n  \
             def mirror(word)\n    puts 'noise'\n    word.reverse\n  end\nend\n",
        ),
    ])
}

fn with_puppet() -> Option<Sandbox> {
    let sandbox = project();
    if !sandbox.has_program("puppet") {
        skip("Puppet");
        return None;
    }
    Some(sandbox)
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, options: &str, words: &str) {
    let run = sandbox.run(&format!("resources web1 {options}"));
    assert_eq!((run.code, run.stdout.as_str()), (2, ""), "{run:?}");
    assert!(run.stderr.contains(words), "{words:?} in {}", run.stderr);
}

#[test]
fn it_runs_the_ruby_that_whowins_does_not() {
    let Some(sandbox) = with_puppet() else { return };
    assert_eq!(sandbox.run("files web1 --facts-dir facts --allow-exec").code, 3);
    assert_eq!(sandbox.json(&format!("files web1 {OPTIONS}")), json!({"/motd": "desserts web"}));
    let catalog = sandbox.json(&format!("resources web1 {OPTIONS}"));
    let file = &catalog["resources"]["File[/motd]"];
    assert_eq!(
        [&file["file"], &file["line"]],
        [&json!("modules/app/manifests/init.pp"), &json!(2)]
    );
}

#[test]
fn diff_has_it_compile_both_revisions_and_nothing_is_written() {
    let Some(sandbox) = with_puppet() else { return };
    sandbox.write(".gitignore", "modules/\n");
    sandbox.commit();
    sandbox.write("data/lyon.yaml", "app::word: drawer\n");
    let change = &sandbox.json(&format!("diff HEAD --files {OPTIONS}"))["files"][0];
    assert_eq!(
        [&change["before"], &change["after"], &change["restarts"]],
        [&json!("desserts web"), &json!("reward web"), &json!(["Service[app]"])]
    );
    sandbox.shell("test \"$(git status --porcelain)\" = ' M data/lyon.yaml'");
}

#[test]
fn its_errors_have_their_lines_and_exports_are_a_gap() {
    let Some(sandbox) = with_puppet() else { return };
    sandbox.write("manifests/site.pp", "\nfail('no way')\n");
    assert_refused(&sandbox, OPTIONS, "manifests/site.pp:2");
    sandbox.write("manifests/site.pp", "Notify <<| |>>\n");
    let run = sandbox.run(&format!("resources web1 {OPTIONS}"));
    assert!(run.code == 3 && run.stderr.contains("exported resources"), "{run:?}");
}

#[test]
fn it_is_refused_without_consent_and_where_puppet_would_read_other_data() {
    let sandbox = project();
    assert_refused(&sandbox, "--facts-dir facts --use-puppet --reveal", "needs --allow-exec");
    assert_refused(&sandbox, "--facts-dir facts --use-puppet --allow-exec", "needs --reveal");
    assert_refused(&sandbox, &format!("{OPTIONS} --map /srv=data"), "does not go with --map");
    assert_refused(&sandbox, "--node web1 --use-puppet --allow-exec --reveal", "without its facts");
    sandbox.write("other.yaml", sandbox.read("hiera.yaml"));
    assert_refused(&sandbox, &format!("{OPTIONS} --hiera-config other.yaml"), "hiera.yaml alone");
    sandbox.write(
        "hiera.yaml",
        sandbox.read("hiera.yaml") + "defaults: {datadir: /srv/code/data, data_hash: yaml_data}\n",
    );
    assert_refused(&sandbox, OPTIONS, "Puppet would read /srv/code/data, and not data");
    sandbox.write(".whowins.toml", "[options]\nuse-puppet = true\n");
    assert_refused(&sandbox, "--facts-dir facts --allow-exec --reveal", "use-puppet");
}
