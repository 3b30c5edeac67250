//! Working trees that are not what git stores: sparse, with LFS, without their submodules.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::committed;
use crate::sandbox::Sandbox;

#[test]
fn a_sparse_checkout_invents_no_change() {
    let sandbox = committed();
    sandbox.write("host_vars/web1.yml", "port: 7\nsize: 1\n");
    sandbox.commit();
    sandbox.shell("git sparse-checkout set group_vars; test ! -e host_vars");
    assert_eq!(sandbox.json("diff HEAD")["changes"], json!([]));
    sandbox.write("group_vars/all.yml", "port: 2\ncolour: red\n");
    assert_eq!(
        sandbox.json("diff HEAD")["changes"],
        json!([{"node": "web1", "key": "colour", "after": "red"}])
    );
}

fn with_pointer_to(contents: &str) -> Sandbox {
    let sandbox = committed();
    let id = hex::encode(Sha256::digest(contents));
    sandbox.write(".gitattributes", "group_vars/web.yml filter=lfs\n");
    let size = contents.len();
    sandbox.write(
        "group_vars/web.yml",
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize {size}\n"),
    );
    sandbox.commit();
    sandbox
}

#[test]
fn a_pointer_of_lfs_stands_for_its_contents() {
    let sandbox = with_pointer_to("port: 2\n");
    sandbox.write("group_vars/web.yml", "port: 2\n");
    assert_eq!(sandbox.json("diff HEAD")["changes"], json!([]));

    let id = hex::encode(Sha256::digest("port: 2\n"));
    sandbox.write(&format!(".git/lfs/objects/{}/{}/{id}", &id[..2], &id[2..4]), "port: 2\n");
    sandbox.write("group_vars/web.yml", "port: 3\n");
    assert_eq!(
        sandbox.json("diff HEAD")["changes"],
        json!([{"node": "web1", "key": "port", "before": 2, "after": 3}])
    );
}

#[test]
fn a_pointer_without_its_contents_is_a_gap() {
    let sandbox = with_pointer_to("port: 2\nsize: 1\n");
    let unfetched = sandbox.run("vars web1");
    assert!(unfetched.code == 3 && unfetched.stderr.contains("Git LFS"), "{unfetched:?}");
    sandbox.write("group_vars/web.yml", "port: 3\nsize: 1\n");
    let run = sandbox.run("diff HEAD");
    assert!(run.code == 3 && run.stdout == "Incomplete: no change is known on 1 node\n", "{run:?}");
}

#[test]
fn a_submodule_that_moved_and_is_absent_is_in_the_headline() {
    let sandbox = committed();
    let point_at = |digit: &str| {
        format!("git update-index --add --cacheinfo 160000,{},roles/ntp", digit.repeat(40))
    };
    sandbox.shell(&format!("{}; git commit -qm one", point_at("1")));
    assert_eq!(sandbox.run("diff HEAD").code, 0);
    sandbox.shell(&point_at("2"));
    let run = sandbox.run("diff HEAD --format markdown");
    assert!(
        run.code == 3
            && run.stdout.starts_with("### whowins: Incomplete")
            && run.stdout.contains("roles/ntp"),
        "{run:?}"
    );
}

#[test]
fn without_nodes_nothing_is_known() {
    let sandbox = Sandbox::new(&[("hosts", "[web]\n"), ("group_vars/web.yml", "port: 1\n")]);
    sandbox.commit();
    sandbox.write("group_vars/web.yml", "port: 2\n");
    let run = sandbox.run("diff HEAD -i hosts");
    assert!(
        run.code == 3 && run.stdout.starts_with("Incomplete") && run.stderr.contains("no nodes"),
        "{run:?}"
    );
}
