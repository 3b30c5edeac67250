//! What stands in for files that a project keeps to itself, so that made-up minions have something
//! to show: made-up top files, and the examples of absent pillar files.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::SaltFleet;
use crate::diagnostic::Diagnostic;
use crate::fleet::check::text::files_below;
use crate::format::write::text::some_of;
use crate::project::{Kind, Snapshot};
use crate::salt::detect::{holds_states, is_for_tests};
use crate::salt::master::{Master, PillarRoot, USUAL_PILLAR_PLACES, USUAL_STATE_PLACES};
use crate::salt::minions::ListedMinions;
use crate::salt::tree::Root;
use crate::value::{Map, Source, Text, Value};

const EXAMPLE_WORDS: [&str; 4] = ["example", "sample", "dist", "template"];
/// The system that `GRAINS` describe.
pub const DEBIAN: &str = "Debian 12";
const GRAINS: [(&str, &str); 7] = [
    ("kernel", "Linux"),
    ("os_family", "Debian"),
    ("os", "Debian"),
    ("osfinger", "Debian-12"),
    ("osrelease", "12"),
    ("oscodename", "bookworm"),
    ("osarch", "amd64"),
];

/// All of this is empty where the project has its own files.
#[derive(Default)]
pub struct MadeUpFiles {
    /// The gap that every answer has, since a real minion gets other files.
    pub gap: Option<Diagnostic>,
    /// The roots that hold the pillar's stand-ins. They come after the real ones.
    pub pillar_roots: Vec<Root>,
    pub states: Option<MadeUpStateTop>,
    pub minions: ListedMinions,
}

#[derive(Clone)]
pub struct MadeUpStateTop {
    /// The root that holds the top file.
    pub top: Root,
    /// The directory of the states that it names.
    pub directory: PathBuf,
}

/// The SLS names of each made-up minion.
type Targets = IndexMap<String, Vec<String>>;

impl MadeUpFiles {
    /// Makes up what a project lacks whose pillar has no top file.
    pub fn of_tops(
        master: &Master,
        pillar_roots: &[PillarRoot],
        state_roots: &[PillarRoot],
    ) -> Self {
        let files = &master.files;
        let top_name = master.settings.top_name();
        let mut made_up = Self::default();

        let has_state_top = state_roots.iter().any(|it| files.is_file(it.directory.join(top_name)));
        let configured = state_roots.iter().map(|root| root.directory.as_path());
        let directory = configured.chain(state_directory(files)).next().filter(|_| !has_state_top);
        let of_states = directory.map(|it| state_targets(files, it)).unwrap_or_default();
        if let Some(directory) = directory.filter(|_| !of_states.is_empty()) {
            let top = made_up.add_top(top_name, &of_states);
            made_up.states = Some(MadeUpStateTop { top, directory: directory.to_owned() });
        }

        let mut of_pillar = Targets::new();
        let usual = USUAL_PILLAR_PLACES.into_iter().filter(|place| !place.is_empty());
        let configured = pillar_roots.iter().map(|root| root.directory.as_path());
        let directory = configured.chain(usual.map(Path::new)).find(|place| files.is_dir(place));
        if let Some(directory) = directory {
            made_up.add_pillar_files(files, directory, &mut of_pillar);
        }
        for path in example_pillars(files) {
            if directory.is_some_and(|directory| path.starts_with(directory)) {
                continue;
            }
            // The example of a lone formula lies beside that formula, and others lie inside theirs.
            let minion = match (path.parent().and_then(Path::file_name), of_states.first()) {
                (Some(name), _) => minion_for(&name.to_string_lossy()),
                (None, Some((only, _))) if of_states.len() == 1 => only.clone(),
                (None, _) => minion_for("example"),
            };
            of_pillar.entry(minion).or_default().push(made_up.mount(files, path));
        }
        if !of_pillar.is_empty() {
            let top = made_up.add_top(top_name, &of_pillar);
            made_up.pillar_roots.push(top);
        }
        if !made_up.minions.is_empty() {
            let message =
                "a top file is missing, so one is made up, with a minion for each file or formula";
            let help = "--pillar-root and --state-root name the directories with the real ones";
            made_up.gap = Some(Diagnostic::new(message).with_help(help).cannot_know());
        }
        made_up
    }

    /// Lets `db.sls.example` or `db.example.sls` stand in for an absent `db.sls`.
    pub fn of_examples(files: &Snapshot, pillar_roots: &[PillarRoot]) -> Self {
        let mut made_up = Self::default();
        for root in pillar_roots.iter().filter(|root| root.environment == "base") {
            for path in files_below(files, &root.directory) {
                let Some(real) = path.strip_prefix(&root.directory).ok().and_then(without_example)
                else {
                    continue;
                };
                if !pillar_roots.iter().any(|root| files.exists(root.directory.join(&real))) {
                    made_up.pillar_roots.push(Root { mountpoint: real, ..Root::new(files, path) });
                }
            }
        }
        if !made_up.pillar_roots.is_empty() {
            let names = made_up.pillar_roots.iter().map(|it| files.source(&it.directory).name());
            let message = format!("examples stand in for absent files: {}", some_of(names, 2));
            let help = "--overlay DIR lays the real ones over the project";
            made_up.gap = Some(Diagnostic::new(message).with_help(help).cannot_know());
        }
        made_up
    }

    fn add_pillar_files(&mut self, files: &Snapshot, directory: &Path, targets: &mut Targets) {
        self.pillar_roots.push(Root::new(files, directory));
        let mut paths = files_below(files, directory);
        paths.sort();
        for path in &paths {
            let inside = path.strip_prefix(directory).unwrap_or(path).to_string_lossy();
            let stem = inside.split('.').next().unwrap_or_default();
            let name = stem.trim_end_matches("/init").replace('/', ".");
            if !inside.contains(".sls") || inside.split(['.', '-', '_']).next() == Some("top") {
                continue;
            }
            let sls = if inside == format!("{stem}.sls") && is_plain(&name) {
                name.clone()
            } else if is_example(&inside) {
                self.mount(files, path)
            } else {
                continue;
            };
            targets.entry(minion_for(&name)).or_insert(vec![sls]);
        }
    }

    /// Gives an SLS name to a file that has none, such as `pillar.example`.
    fn mount(&mut self, files: &Snapshot, path: &Path) -> String {
        let name = format!("example-{}", self.pillar_roots.len() + 1);
        let mountpoint = format!("{name}.sls").into();
        self.pillar_roots.push(Root { mountpoint, ..Root::new(files, path) });
        name
    }

    /// Adds the minions of a top file, and returns a root that holds it.
    fn add_top(&mut self, name: &str, targets: &Targets) -> Root {
        let mut text = "base:\n".to_owned();
        for (minion, names) in targets {
            text += &format!("  {minion}: ['{}']\n", names.join("', '"));
            self.minions.insert(Text::from(minion), Map::default());
        }
        Root::new(&Snapshot::of_made_up_file(name, &text), "")
    }
}

impl SaltFleet {
    /// Whether the minion has the grains of `debian_grains`.
    pub(super) fn is_taken_for_debian(&self, id: &str) -> bool {
        let minion = self.minions.nodes.id(id).and_then(|node| self.minions.get(node).ok());
        minion.is_some_and(|it| it.grains.values().any(|it| it.origin.source.name() == DEBIAN))
    }
}

/// The grains of a made-up minion that is there to show formulas, which pick their defaults by them.
pub fn debian_grains() -> Map {
    let origin = Source::named(DEBIAN).whole();
    GRAINS.iter().map(|(name, value)| ((*name).into(), Value::text(*value, origin))).collect()
}

/// The SLS file for which a path is the example.
fn without_example(path: &Path) -> Option<PathBuf> {
    let text = path.to_str()?;
    let stem = EXAMPLE_WORDS.iter().find_map(|word| {
        text.strip_suffix(&format!(".sls.{word}"))
            .or_else(|| text.strip_suffix(&format!(".{word}.sls")))
    })?;
    Some(format!("{stem}.sls").into())
}

/// Whether there is anything to make up a top file for.
pub fn has_loose_files(files: &Snapshot) -> bool {
    let is_in_usual_place = |path: &PathBuf| {
        path.extension() == Some("sls".as_ref())
            && USUAL_PILLAR_PLACES.iter().any(|place| !place.is_empty() && path.starts_with(place))
    };
    example_pillars(files).next().is_some()
        || files.survey().files.iter().any(is_in_usual_place)
        || state_directory(files).is_some()
}

/// The files with names such as `pillar.example`, shallow ones first.
fn example_pillars(files: &Snapshot) -> impl Iterator<Item = &PathBuf> {
    files.survey().files.iter().filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("pillar") && is_example(&name) && !is_for_tests(path)
    })
}

fn is_example(name: &str) -> bool {
    name.split(['.', '-', '_']).any(|word| EXAMPLE_WORDS.contains(&word))
}

/// The usual place that has directories of states. The project itself comes first, since its
/// `salt` may be the states that set up Salt.
fn state_directory(files: &Snapshot) -> Option<&'static Path> {
    let is_in = |place: &Path, name: &str| {
        let mut named = files.survey().files.iter().filter(|path| path.ends_with(name));
        named.any(|path| path.ancestors().nth(2) == Some(place))
    };
    let has_states = |place: &&Path| {
        is_in(place, "init.sls") && (is_in(place, "map.jinja") || holds_states(files, place))
    };
    USUAL_STATE_PLACES.into_iter().rev().map(Path::new).find(has_states)
}

fn state_targets(files: &Snapshot, directory: &Path) -> Targets {
    let mut targets = Targets::new();
    for entry in files.list(directory).iter().flat_map(|listing| listing.entries()) {
        let init = directory.join(entry.name.as_str()).join("init.sls");
        if entry.kind == Kind::Directory && is_plain(&entry.name) && files.is_file(init) {
            targets.insert(minion_for(&entry.name), vec![entry.name.to_string()]);
        }
    }
    targets
}

fn is_plain(name: &str) -> bool {
    name.chars().all(is_plain_letter)
}

fn is_plain_letter(letter: char) -> bool {
    letter.is_alphanumeric() || "_-.".contains(letter)
}

fn minion_for(name: &str) -> String {
    format!("any-{}", name.replace(|letter| !is_plain_letter(letter), "-"))
}
