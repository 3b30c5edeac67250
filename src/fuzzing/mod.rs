//! The targets of `tools/fuzz`. Each puts a text where a user would write it, and asks for answers.
//! A panic, a hang or a flood of memory is a finding; an error is not.

mod memory;

use std::sync::Arc;

use memory::MemoryStore;

use crate::fleet::steps::FileQuestion;
use crate::fleet::{Cx, Fleet, Options};
use crate::format::write::json::{self as write, Layout};
use crate::format::{hocon, json};
use crate::insight::explain::Explanation;
use crate::outside::Outside;
use crate::project::{ServerPaths, Snapshot};
use crate::systems::SYSTEMS;
use crate::value::traced_text::Detail;
use crate::value::{KeyPath, Secrets, Source, Value};

/// A target gives `None` if the text was refused.
pub type Target = fn(&str) -> Option<()>;

pub const TARGETS: &[(&str, Target)] = &[
    ("ini", |text| {
        answer(&*open("ansible", &[("inventory", "hosts.ini")], &[("hosts.ini", text)])?)
    }),
    ("ansible-pattern", |text| select(&*ansible(DATA)?, text)),
    ("hiera-pattern", |text| select(&*hiera(DATA, "")?, text)),
    ("salt-pattern", |text| select(&*salt(DATA)?, text)),
    ("key-path", key_path),
    ("interpolation", |text| answer(&*hiera(&data_with(text), "")?)),
    ("json", |text| {
        json::parse(text, Source::file("a.json"), json::Flavor::Ruby).ok().map(reads_back)
    }),
    ("hocon", |text| hocon::parse(text, Source::file("a.conf")).ok().map(reads_back)),
    ("puppet", puppet),
    ("erb", erb),
    ("jinja", |text| {
        ansible(&data_with(text)).and_then(|fleet| answer(&*fleet)).or(answer(&*salt(text)?))
    }),
];

const NODE: &str = "web1.example.com";
const FACTS: &str =
    "{role: web, os: {family: Debian, release: 12}, tags: [a, b], ipv4: [10.0.0.1]}";
const DATA: &str =
    "port: 80\nname: web\nlist: [1, two, 3.5]\nusers: {alice: {uid: 1}, 'b.c': [x], 80: null}\n";

/// Each line of the text as the value of a key: `k0`, `k1` and so on.
fn data_with(text: &str) -> String {
    let mut data = DATA.to_owned();
    for (number, line) in text.lines().enumerate() {
        data += &format!("k{number}: ");
        write::quote(&mut data, line);
        data.push('\n');
    }
    data
}

fn open(
    system: &str,
    chosen: &[(&'static str, &str)],
    files: &[(&str, &str)],
) -> Option<Arc<dyn Fleet>> {
    let files =
        Snapshot::new("/fuzzing".into(), Arc::new(MemoryStore::new(files)), ServerPaths::default());
    let mut options = Options::default();
    for (name, value) in chosen {
        options.add(name, *value);
    }
    let system = SYSTEMS.iter().find(|known| known.name() == system)?;
    system.open(&files, &options, &Outside::default(), &mut Cx::default()).ok()
}

fn ansible(data: &str) -> Option<Arc<dyn Fleet>> {
    let hosts = "[web]\nweb[1:2].example.com\n[db]\n10.0.0.1\n[prod:children]\nweb\ndb\n";
    open(
        "ansible",
        &[("inventory", "hosts"), ("render", "true")],
        &[("hosts", hosts), ("group_vars/web.yml", data)],
    )
}

fn hiera(data: &str, manifest: &str) -> Option<Arc<dyn Fleet>> {
    let facts = format!("facts/{NODE}.yaml");
    let files =
        [("hiera.yaml", "version: 5"), ("data/common.yaml", data), ("manifests/site.pp", manifest)];
    open("hiera", &[("facts-dir", "facts")], &[&files[..], &[(&facts, FACTS)]].concat())
}

fn salt(data: &str) -> Option<Arc<dyn Fleet>> {
    let grains = format!("grains/{NODE}.yaml");
    let master = "{pillar_roots: {base: [pillar]}, nodegroups: {web: 'web* or N@db', db: [db1]}}";
    let files = [
        ("master", master),
        ("pillar/top.sls", "base: {'*': [a]}"),
        ("pillar/a.sls", data),
        (&grains, FACTS),
    ];
    open("salt", &[("salt-config", "master"), ("grains-dir", "grains")], &files)
}

/// Resolves the first node, and explains its last few keys.
fn answer(fleet: &dyn Fleet) -> Option<()> {
    let cx = &mut Cx::default();
    let node = *fleet.select(None, cx).ok()?.nodes.first()?;
    let data = fleet.resolve(node, cx).ok()?;
    for key in data.keys().rev().take(4) {
        Explanation::ask(fleet, node, &KeyPath::top(key.text()).to_string(), cx).ok()?;
    }
    reads_back(data.into());
    cx.gaps.is_empty().then_some(())
}

fn select(fleet: &dyn Fleet, pattern: &str) -> Option<()> {
    let selection = fleet.select(Some(pattern), &mut Cx::default()).ok()?;
    // The pattern box colours these parts of the text.
    assert!(selection.terms.iter().all(|term| pattern.get(term.name.clone()).is_some()));
    Some(())
}

fn key_path(text: &str) -> Option<()> {
    let path = KeyPath::parse(text);
    assert_eq!(KeyPath::parse(&path.to_string()), path);
    let ask = |fleet: Option<Arc<dyn Fleet>>| {
        let fleet = fleet?;
        Explanation::ask(&*fleet, fleet.nodes().id(NODE)?, text, &mut Cx::default())
            .ok()?
            .value
            .map(drop)
    };
    ask(ansible(DATA)).or(ask(hiera(DATA, ""))).or(ask(salt(DATA)))
}

fn puppet(manifest: &str) -> Option<()> {
    let fleet = hiera(DATA, manifest)?;
    fleet.catalogs()?.compile(fleet.nodes().id(NODE)?, &mut Cx::default()).ok().map(drop)
}

fn erb(template: &str) -> Option<()> {
    let manifest = "[$port, $list, $users] = ['port', 'list', 'users'].map |$key| { lookup($key) }
        [$secret, $unknown] = [Sensitive('word'), generate('/bin/true')]
        file { '/a': content => template('m/a.erb') }";
    let facts = format!("facts/{NODE}.yaml");
    let files = [
        ("hiera.yaml", "version: 5"),
        ("data/common.yaml", DATA),
        ("manifests/site.pp", manifest),
        ("modules/m/templates/a.erb", template),
        (&facts, FACTS),
    ];
    let fleet = open("hiera", &[("facts-dir", "facts")], &files)?;
    let detail = if template.len().is_multiple_of(2) { Detail::Text } else { Detail::Sources };
    let question = FileQuestion { detail, ..FileQuestion::WITH_RESTARTS };
    fleet.steps()?.files(fleet.nodes().id(NODE)?, question, &mut Cx::default()).ok().map(drop)
}

/// Whatever is printed as JSON must be JSON to others too.
fn reads_back(value: Value) {
    let printed = write::to_string(&value, Secrets::Masked, Layout::Compact);
    let outcome = serde_json::from_str::<serde::de::IgnoredAny>(&printed);
    assert!(outcome.is_ok(), "{printed}: {outcome:?}");
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    /// A seed must get an answer, which shows that its target reaches the parser and what lies
    /// behind it. A finding only has to end.
    #[test]
    fn seeds_are_answered_and_past_findings_end_in_order() {
        let run = || {
            for (name, target) in super::TARGETS {
                let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
                for input in fs::read_dir(inputs).unwrap().map(|entry| entry.unwrap().path()) {
                    let is_answered = target(&fs::read_to_string(&input).unwrap()).is_some();
                    assert!(
                        is_answered || input.extension().is_some_and(|it| it == "finding"),
                        "{}",
                        input.display()
                    );
                }
            }
        };
        std::thread::Builder::new()
            .stack_size(crate::STACK_BYTES)
            .spawn(run)
            .unwrap()
            .join()
            .unwrap();
    }
}
