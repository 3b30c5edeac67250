//! Where the tools that fetch modules put them. None of their files is run.

use std::path::PathBuf;

use crate::project::Snapshot;

pub const PUPPETFILE: &str = "Puppetfile";
pub const LIBRARIAN_CONFIG: &str = ".librarian/puppet/config";

/// Where r10k, g10k and librarian-puppet put modules unless they are told otherwise.
const USUAL: &str = "modules";

/// Where the tests of a module and those of onceover put them.
const FIXTURES: [&str; 2] =
    ["spec/fixtures/modules", ".onceover/etc/puppetlabs/code/environments/production/modules"];

/// The directories in the project that hold fetched modules. A server has them on its module path,
/// though the checkout may not say so.
pub fn directories(files: &Snapshot) -> Vec<PathBuf> {
    let mut named = Vec::new();
    if let Some(puppetfile) = text_of(files, PUPPETFILE) {
        let home = puppetfile.lines().find_map(|line| argument_of(line, "moduledir"));
        named.push(home.unwrap_or(USUAL).to_owned());
        let code = puppetfile.lines().filter_map(|line| line.split('#').next());
        let others = code.filter_map(|line| first_string(line.split_once("install_path")?.1));
        named.extend(others.map(str::to_owned));
        for line in text_of(files, LIBRARIAN_CONFIG).unwrap_or_default().lines() {
            let path = line.strip_prefix("LIBRARIAN_PUPPET_PATH:");
            named.extend(path.map(|path| path.trim().trim_matches(['"', '\'']).to_owned()));
        }
    }
    named.extend(FIXTURES.map(str::to_owned));
    let is_inside =
        |path: &String| !path.is_empty() && !path.starts_with('/') && !path.contains("..");
    let paths = named.into_iter().filter(is_inside).map(|path| files.relative(path));
    paths.filter(|path| files.is_dir(path)).collect()
}

/// The text of a file that may well not be there.
pub fn text_of(files: &Snapshot, path: impl AsRef<std::path::Path>) -> Option<String> {
    let path = path.as_ref();
    let contents = files.is_file(path).then(|| files.read(path).ok())??;
    Some(String::from_utf8_lossy(&contents.bytes).into_owned())
}

/// The first argument of a line of a Puppetfile that calls this method: `mod 'a/b', '1.0'`.
pub fn argument_of<'a>(line: &'a str, method: &str) -> Option<&'a str> {
    let rest = line.trim_start().strip_prefix(method)?;
    rest.starts_with([' ', '\t', '(', '"', '\'']).then(|| first_string(rest))?
}

fn first_string(code: &str) -> Option<&str> {
    code.split(['\'', '"']).nth(1)
}
