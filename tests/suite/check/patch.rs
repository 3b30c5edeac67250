//! `check --patch`, whose patches are applied with git.

use super::{check, expect};
use crate::sandbox::{Run, Sandbox};

/// Applies the patch, holds the data of every node against what it was, and returns stderr.
fn apply(sandbox: &Sandbox, arguments: &str) -> String {
    let before = sandbox.json(&format!("vars --all {arguments}"));
    let run = sandbox.run(&format!("check --patch {arguments}"));
    assert_eq!(run.code, 0, "{run:?}");
    if !run.stdout.is_empty() {
        let patch = sandbox.home.join("patch");
        std::fs::write(&patch, &run.stdout).unwrap();
        let applied = Run::of(sandbox.command("git").arg("apply").arg(patch));
        assert_eq!(applied.code, 0, "{applied:?}\n{}", run.stdout);
    }
    assert_eq!(sandbox.json(&format!("vars --all {arguments}")), before, "{}", run.stdout);
    run.stderr
}

#[test]
fn comments_order_and_line_ends_stay() {
    let sandbox = Sandbox::new(&[
        ("hosts", "[web]\nweb1 a=1 own=2\n"),
        ("group_vars/all.yml", "a: 1\nb: [1, 2]\nc: 3\n"),
        (
            "group_vars/web/é \"x\".yml",
            "# top\r\nz: 1\r\nb:\r\n  - 1  # why\r\n  - 2\r\ny: 2\r\nc: 3",
        ),
    ]);
    sandbox.commit();
    assert!(apply(&sandbox, "-i hosts").contains("removes 3 redundant overrides"));
    assert_eq!(sandbox.read("group_vars/web/é \"x\".yml"), "# top\r\nz: 1\r\n  # why\r\ny: 2\r\n");
    assert_eq!(sandbox.read("hosts"), "[web]\nweb1 own=2\n");
    expect(&sandbox, "-i hosts", 0, &[]);
}

#[test]
fn what_the_proof_refutes_stays_and_the_rest_goes() {
    let web = "a: &shared 1\nb: 2\nc: *shared\n";
    let sandbox = Sandbox::new(&[
        ("hosts", "[web]\nweb1\n"),
        ("group_vars/all.yml", "a: 1\nb: 2\n"),
        ("group_vars/web.yml", web),
    ]);
    assert!(apply(&sandbox, "-i hosts").contains("a is not in the patch"));
    assert_eq!(sandbox.read("group_vars/web.yml"), "a: &shared 1\nc: *shared\n");
}

#[test]
fn it_applies_to_a_project_below_the_top_of_its_repository() {
    let files = [
        ("ops/hosts", "[web]\nweb1\n"),
        ("ops/group_vars/all.yml", "a: 1\n"),
        ("ops/group_vars/web.yml", "a: 1\nb: 2\n"),
    ];
    let sandbox = Sandbox::new(&files);
    sandbox.commit();
    let patch = sandbox.home.join("patch");
    std::fs::write(&patch, sandbox.run("-C ops check --patch").stdout).unwrap();
    assert_eq!(Run::of(sandbox.command("git").args(["-C", "ops", "apply"]).arg(patch)).code, 0);
    assert_eq!(sandbox.read("ops/group_vars/web.yml"), "b: 2\n");
}

#[test]
fn on_random_pillars_all_that_is_redundant_can_go() {
    let mut removed = 0;
    for seed in 0..20 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let sandbox = Sandbox::new(&[(
            "pillar/top.sls",
            "base:\n  '*': [a]\n  'x*': [b]\n  '*1': [c]\n  x1: [d]\n",
        )]);
        for id in ["x1", "x2", "y1"] {
            sandbox.write(&format!("grains/{id}.yaml"), "{}");
        }
        for name in ["a", "b", "c", "d"] {
            sandbox.write(&format!("pillar/{name}.sls"), mapping(&mut dice, 0));
        }
        let arguments = "--grains-dir grains";
        removed += check(&sandbox, &format!("{arguments} --only redundant-override")).1.len();
        let said = apply(&sandbox, arguments);
        assert!(!said.contains("not in the patch"), "seed {seed}: {said}");
    }
    assert!(removed >= 10, "{removed}");
}

fn mapping(dice: &mut fastrand::Rng, depth: usize) -> String {
    let keys: Vec<_> =
        ["p", "q", "r"].into_iter().filter(|key| *key == "p" || dice.bool()).collect();
    let entry = |key| match dice.usize(..if depth < 2 { 4 } else { 2 }) {
        number @ 0..2 => format!("{}{key}: {number}\n", "  ".repeat(depth)),
        _ => format!("{}{key}:\n{}", "  ".repeat(depth), mapping(dice, depth + 1)),
    };
    keys.into_iter().map(entry).collect()
}
