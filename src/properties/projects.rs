//! Small random projects of each system, on a real disk, and random edits to them.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use fastrand::Rng;

use crate::fleet::Options;
use crate::format::write::yaml;
use crate::open::Project;
use crate::value::{KeyPath, Map, Secrets, Value};

pub const SCALAR_KEYS: [&str; 5] = ["port", "owner", "conf.a", "conf.b", "conf.deep.x"];
pub const LIST_KEY: &str = "packages";
const NODES: usize = 6;
const GROUPS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum Tool {
    Ansible,
    Hiera,
    Salt,
}

/// A random project in a temporary directory.
pub struct Sample {
    pub dice: Rng,
    pub tool: Tool,
    /// What each data file holds.
    data: BTreeMap<String, Map>,
    /// Every value is a new number, so that each can be told from all others.
    last_number: u32,
    root: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Sample {
    pub fn new(tool: Tool, seed: u64) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let mut sample = Self {
            dice: Rng::with_seed(seed),
            tool,
            data: BTreeMap::new(),
            last_number: 1000,
            root,
            _scratch: scratch,
        };
        for (file, text) in sample.random_structure() {
            sample.write(&file, Some(&text));
        }
        if matches!(tool, Tool::Salt) {
            // Every SLS file that the top file names must exist.
            for file in sample.data_files() {
                sample.set(&file, SCALAR_KEYS[0]);
            }
        }
        for _ in 0..30 {
            sample.set_anything();
        }
        sample
    }

    pub fn project(&self) -> Project {
        Project::at(&self.root, Options::default()).unwrap()
    }

    pub fn read(&self, file: &str) -> Option<String> {
        fs::read_to_string(self.root.join(file)).ok()
    }

    /// `None` removes the file, and its folder if that is then empty.
    pub fn write(&self, file: &str, text: Option<&str>) {
        let path = self.root.join(file);
        let folder = path.parent().unwrap();
        match text {
            Some(text) => fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).unwrap(),
            None => {
                // The file may be absent, and the folder may hold others.
                let _ = fs::remove_file(&path).and_then(|()| fs::remove_dir(folder));
            }
        }
    }

    pub fn commit(&self) {
        let script = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m step";
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script])
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap());
        assert!(shell.status().unwrap().success());
    }

    pub fn new_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    /// The file's text if it gave the key a new value.
    pub fn text_with(&mut self, file: &str, key: &str) -> String {
        let data = self.data_with(file, key);
        yaml::to_string(&data.into(), Secrets::Masked)
    }

    pub fn edit_once_or_twice(&mut self) {
        for _ in 0..self.dice.usize(1..3) {
            self.edit();
        }
    }

    /// Makes one random edit: a new value, a key less, a file less, or another structure.
    pub fn edit(&mut self) {
        let files: Vec<String> = self.data.keys().cloned().collect();
        match (self.dice.usize(..10), self.dice.choice(files)) {
            (0, _) => {
                let mut dice = self.dice.fork();
                for (file, text) in self.random_structure() {
                    if dice.usize(..3) == 0 {
                        self.write(&file, Some(&text));
                    }
                }
            }
            (1, Some(file)) => {
                self.data.remove(&file);
                self.write(&file, None);
            }
            (2, Some(file)) => {
                let mut data = self.data[&file].clone();
                data.pop();
                self.store(&file, data);
            }
            _ => self.set_anything(),
        }
    }

    fn set_anything(&mut self) {
        let files = self.data_files();
        let file = &files[self.dice.usize(..files.len())];
        let key = SCALAR_KEYS.get(self.dice.usize(..=SCALAR_KEYS.len())).unwrap_or(&LIST_KEY);
        self.set(file, key);
    }

    fn set(&mut self, file: &str, key: &str) {
        let data = self.data_with(file, key);
        self.store(file, data);
    }

    fn data_with(&mut self, file: &str, key: &str) -> Map {
        let number = Value::from(self.new_number());
        let value = if key == LIST_KEY { [number].into_iter().collect() } else { number };
        KeyPath::parse(key).set(&self.data.get(file).cloned().unwrap_or_default(), value)
    }

    fn store(&mut self, file: &str, data: Map) {
        self.write(file, Some(&yaml::to_string(&data.clone().into(), Secrets::Masked)));
        self.data.insert(file.to_owned(), data);
    }

    fn data_files(&self) -> Vec<String> {
        let (of_node, of_group, others): (_, _, &[&str]) = match self.tool {
            Tool::Ansible => (
                "host_vars/n#.yml",
                "group_vars/g#.yml",
                &[
                    "group_vars/all.yml",
                    "group_vars/g1/a.yml",
                    "group_vars/g1/b.yml",
                    "host_vars/n2/a.yml",
                ],
            ),
            Tool::Hiera => (
                "data/nodes/n#.yaml",
                "data/role/g#.yaml",
                &["data/common.yaml", "data/site/s0.yaml", "data/site/s1.yaml"],
            ),
            Tool::Salt => ("pillar/nodes/n#.sls", "pillar/g#.sls", &["pillar/common.sls"]),
        };
        let numbered = |name: &'static str, count| {
            (0..count).map(move |index: usize| name.replace('#', &index.to_string()))
        };
        numbered(of_node, NODES)
            .chain(numbered(of_group, GROUPS))
            .chain(others.iter().map(|name| (*name).to_owned()))
            .collect()
    }

    /// Makes up the files that hold no data, each as its name and its text.
    fn random_structure(&mut self) -> Vec<(String, String)> {
        match self.tool {
            Tool::Ansible => ansible(&mut self.dice),
            Tool::Hiera => hiera(&mut self.dice),
            Tool::Salt => salt(&mut self.dice),
        }
    }
}

fn ansible(dice: &mut Rng) -> Vec<(String, String)> {
    let mut hosts: String =
        (0..dice.usize(NODES - 1..=NODES)).map(|node| format!("n{node}\n")).collect();
    for group in 0..GROUPS {
        hosts += &format!("[g{group}]\n");
        hosts.extend(
            (0..NODES - 1).filter(|_| dice.usize(..3) == 0).map(|node| format!("n{node}\n")),
        );
        hosts += &format!("[g{group}:children]\n");
        hosts
            .extend((0..group).filter(|_| dice.usize(..3) == 0).map(|child| format!("g{child}\n")));
    }
    let behaviour = ["replace", "merge"][dice.usize(..2)];
    let config = format!("[defaults]\ninventory = hosts\nhash_behaviour = {behaviour}\n");
    vec![("hosts".into(), hosts), ("ansible.cfg".into(), config)]
}

fn hiera(dice: &mut Rng) -> Vec<(String, String)> {
    let mut paths = ["nodes/%{trusted.certname}", "role/%{facts.role}", "site/%{facts.site}"];
    dice.shuffle(&mut paths);
    let levels = paths.iter().chain(&["common", "merges"]).enumerate();
    let levels: String = levels
        .map(|(index, path)| format!("  - {{name: l{index}, path: '{path}.yaml'}}\n"))
        .collect();
    let of_hash = ["first", "hash", "deep"][dice.usize(..3)];
    let of_list = ["first", "unique"][dice.usize(..2)];
    let merges = format!(
        "lookup_options:\n  conf: {{merge: {of_hash}}}\n  {LIST_KEY}: {{merge: {of_list}}}\n"
    );
    let mut files = facts("facts", dice);
    files.push(("hiera.yaml".into(), format!("version: 5\nhierarchy:\n{levels}")));
    files.push(("data/merges.yaml".into(), merges));
    files.push((".whowins.toml".into(), "[options]\nfacts-dir = 'facts'\n".into()));
    files
}

fn salt(dice: &mut Rng) -> Vec<(String, String)> {
    let mut targets: Vec<String> =
        (0..NODES).map(|node| format!("  n{node}: [nodes.n{node}]\n")).collect();
    targets.extend((0..GROUPS - 1).map(|group| format!("  'G@role:g{group}': [g{group}]\n")));
    targets.extend(["  '*': [common]\n".to_owned(), "  'G@site:s0': [bundle]\n".to_owned()]);
    dice.shuffle(&mut targets);
    let strategy = ["smart", "recurse", "overwrite"][dice.usize(..3)];
    let lists = dice.bool();
    let master = format!(
        "pillar_roots: {{base: [pillar]}}\npillar_source_merging_strategy: {strategy}\npillar_merge_lists: {lists}\n"
    );
    let bundle = format!("include: [g{}]\nsite: {{{{ grains.site }}}}\n", dice.usize(..GROUPS));
    let mut files = facts("grains", dice);
    files.push(("pillar/top.sls".into(), format!("base:\n{}", targets.concat())));
    files.extend([("master".into(), master), ("pillar/bundle.sls".into(), bundle)]);
    files.push((
        ".whowins.toml".into(),
        "[options]\nsalt-config = 'master'\ngrains-dir = 'grains'\n".into(),
    ));
    files
}

fn facts(folder: &str, dice: &mut Rng) -> Vec<(String, String)> {
    let of = |node| {
        (
            format!("{folder}/n{node}.yaml"),
            format!("role: g{}\nsite: s{}\n", dice.usize(..GROUPS), dice.usize(..2)),
        )
    };
    (0..NODES).map(of).collect()
}
