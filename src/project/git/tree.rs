//! Git's objects as files and directories.

use std::io;
use std::sync::{Arc, OnceLock};

use sha1::Digest;

use super::Repository;
use crate::value::Text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Directory,
    File,
    Executable,
    Link,
    Submodule,
}

pub struct Object {
    pub mode: Mode,
    /// In hexadecimal; its length tells SHA-1 from SHA-256.
    pub id: String,
    pub repository: Arc<Repository>,
    pub children: OnceLock<Result<Children, String>>,
}

/// Sorted by name.
pub type Children = Vec<(Text, Object)>;

impl Object {
    pub fn new(mode: Mode, id: String, repository: Arc<Repository>) -> Self {
        Self { mode, id, repository, children: OnceLock::new() }
    }

    pub fn is_directory(&self) -> bool {
        matches!(self.mode, Mode::Directory | Mode::Submodule)
    }

    pub fn contents(&self) -> io::Result<Vec<u8>> {
        self.repository.object(&self.id)
    }

    /// Whether these are its contents, which is found out without asking git.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        fn id<Hash: Digest>(bytes: &[u8]) -> String {
            hex::encode(
                Hash::new()
                    .chain_update(format!("blob {}\0", bytes.len()))
                    .chain_update(bytes)
                    .finalize(),
            )
        }
        self.id
            == if self.id.len() == 40 { id::<sha1::Sha1>(bytes) } else { id::<sha2::Sha256>(bytes) }
    }
}

/// The entries of the tree, or of the commit's tree, with this id.
pub fn children(repository: &Arc<Repository>, id: &str) -> io::Result<Children> {
    let bytes = repository.object(&format!("{id}^{{tree}}"))?;
    let mut rest = bytes.as_slice();
    let mut children = Children::new();
    while !rest.is_empty() {
        let (mode, name, child, after) = entry(rest, id.len() / 2)
            .ok_or_else(|| io::Error::other(format!("the git tree {id} is damaged")))?;
        children.push((name, Object::new(mode, hex::encode(child), repository.clone())));
        rest = after;
    }
    children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(children)
}

/// `MODE NAME\0ID`, and what follows.
fn entry(bytes: &[u8], id_bytes: usize) -> Option<(Mode, Text, &[u8], &[u8])> {
    let (head, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == 0)?);
    let head = String::from_utf8_lossy(head);
    let (mode, name) = head.split_once(' ')?;
    let mode = match mode.trim_start_matches('0') {
        "40000" => Mode::Directory,
        "100755" => Mode::Executable,
        "120000" => Mode::Link,
        "160000" => Mode::Submodule,
        _ => Mode::File,
    };
    let (id, rest) = rest[1..].split_at_checked(id_bytes)?;
    Some((mode, name.into(), id, rest))
}
