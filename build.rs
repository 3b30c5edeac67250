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
        let (name, is_executable) =
            (path.strip_prefix(&examples)?, path.metadata()?.permissions().mode() & 0o100 != 0);
        writeln!(
            rows,
            "File {{ path: {name:?}, is_executable: {is_executable}, bytes: include_bytes!({path:?}) }},"
        )?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("examples.rs"), format!("&[\n{rows}]\n"))?)
}

fn files_in(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_in(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}
