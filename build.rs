//! Lists the files of `examples/`, which `whowins demo` has built in.

use std::fmt::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let examples = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("examples");
    println!("cargo::rerun-if-changed=examples");
    let mut rows = String::new();
    for path in files_in(&examples)? {
        let name = path.strip_prefix(&examples)?;
        let is_executable = path.metadata()?.permissions().mode() & 0o100 != 0;
        writeln!(
            rows,
            "ExampleFile {{ path: {name:?}, is_executable: {is_executable}, bytes: include_bytes!({path:?}) }},"
        )?;
    }
    let generated = Path::new(&env::var("OUT_DIR")?).join("examples.rs");
    fs::write(generated, format!("&[\n{rows}]\n"))?;
    Ok(())
}

/// The files at any depth, sorted, so that each build is the same.
fn files_in(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_in(&path)?);
        } else {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
