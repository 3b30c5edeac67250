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

    /// Whether these bytes are the object's contents. Hashing them tells, without asking git.
    pub fn holds(&self, bytes: &[u8]) -> bool {
        const SHA1_DIGITS: usize = 40;
        if self.id.len() == SHA1_DIGITS {
            self.id == blob_id::<sha1::Sha1>(bytes)
        } else {
            self.id == blob_id::<sha2::Sha256>(bytes)
        }
    }
}

fn blob_id<Hash: Digest>(bytes: &[u8]) -> String {
    let header = format!("blob {}\0", bytes.len());
    hex::encode(Hash::new().chain_update(header).chain_update(bytes).finalize())
}

/// The entries of the tree, or of the commit's tree, with this id.
pub fn children(repository: &Arc<Repository>, id: &str) -> io::Result<Children> {
    let bytes = repository.object(&format!("{id}^{{tree}}"))?;
    let mut rest = bytes.as_slice();
    let mut children = Children::new();
    while !rest.is_empty() {
        let entry = take_entry(&mut rest, id.len() / 2, repository);
        children
            .push(entry.ok_or_else(|| io::Error::other(format!("the git tree {id} is damaged")))?);
    }
    // git sorts a directory as if its name ended in `/`.
    children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(children)
}

/// Takes one `MODE NAME\0ID` off the front of a tree's bytes.
fn take_entry(
    bytes: &mut &[u8],
    id_bytes: usize,
    repository: &Arc<Repository>,
) -> Option<(Text, Object)> {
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
    *bytes = rest;
    Some((name.into(), Object::new(mode, hex::encode(id), repository.clone())))
}
