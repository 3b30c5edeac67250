//! The modules that a project says it needs, whether or not they are installed.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::hiera::installed::{LIBRARIAN_CONFIG, PUPPETFILE, argument_of, text_of};
use crate::project::Snapshot;
use crate::value::Text;

const LOCK_FILE: &str = "Puppetfile.lock";

/// The directory of the Puppetfile that is nearest above the main manifest, or else the project's.
pub fn home(files: &Snapshot, manifest: &Path) -> PathBuf {
    let has_list =
        |above: &&Path| [PUPPETFILE, LOCK_FILE].iter().any(|it| files.is_file(above.join(it)));
    let mut candidates = manifest.ancestors().skip(1).filter(|above| above.is_relative());
    candidates.find(has_list).map(Path::to_owned).unwrap_or_default()
}

/// The short names of the modules that the Puppetfile and its lock file in `home` name.
pub fn fetched(files: &Snapshot, home: &Path) -> IndexSet<Text> {
    let puppetfile = text_of(files, home.join(PUPPETFILE)).unwrap_or_default();
    let lock_file = text_of(files, home.join(LOCK_FILE)).unwrap_or_default();
    let named = puppetfile.lines().filter_map(|line| argument_of(line, "mod"));
    let locked =
        lock_file.lines().filter_map(|line| Some(line.strip_prefix("    ")?.split_once(" (")?.0));
    named.chain(locked).map(|name| short_name(name.trim())).collect()
}

/// The short names of the modules that the `metadata.json` of the project, or of one of these
/// modules, depends on.
pub fn required<'a>(
    files: &Snapshot,
    modules: impl Iterator<Item = &'a PathBuf>,
) -> IndexSet<Text> {
    let mut names = IndexSet::new();
    for home in modules.map(PathBuf::as_path).chain([Path::new("")]) {
        let text = text_of(files, home.join("metadata.json")).unwrap_or_default();
        let metadata: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let dependencies = metadata["dependencies"].as_array().into_iter().flatten();
        names.extend(dependencies.filter_map(|it| it["name"].as_str()).map(short_name));
    }
    names
}

/// How to install a module that is missing. `is_fetched` says that the Puppetfile names it.
pub fn advice(files: &Snapshot, home: &Path, is_fetched: bool) -> &'static str {
    if files.is_file(home.join(LOCK_FILE)) || files.is_file(home.join(LIBRARIAN_CONFIG)) {
        "`librarian-puppet install` installs the missing modules"
    } else if is_fetched {
        "`r10k puppetfile install` installs the missing modules"
    } else if files.is_file(".fixtures.yml") {
        "`bundle exec rake spec_prep` installs the missing modules"
    } else {
        "a metadata.json names it: `puppet module install --target-dir modules AUTHOR-NAME` installs one"
    }
}

/// `stdlib`, for `puppetlabs/stdlib` and `puppetlabs-stdlib`.
fn short_name(name: &str) -> Text {
    name.rsplit(['/', '-']).next().unwrap_or(name).to_lowercase().into()
}
