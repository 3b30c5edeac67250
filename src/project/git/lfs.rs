//! Git LFS, which stores a pointer in place of a file's contents.

use sha2::{Digest, Sha256};

/// The specification's limit for a pointer.
const MAX_POINTER_BYTES: usize = 1024;

pub struct Pointer {
    /// The SHA-256 of the contents, in hexadecimal.
    id: String,
}

impl Pointer {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.len() > MAX_POINTER_BYTES
            || !bytes.starts_with(b"version https://git-lfs.github.com/spec/")
        {
            return None;
        }
        let id = std::str::from_utf8(bytes)
            .ok()?
            .lines()
            .find_map(|line| line.strip_prefix("oid sha256:"))?;
        let is_hash = id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| Self { id: id.to_owned() })
    }

    pub fn points_to(&self, contents: &[u8]) -> bool {
        hex::encode(Sha256::digest(contents)) == self.id
    }

    /// Where fetched contents lie, relative to the repository's `.git`.
    pub fn path_in_git_directory(&self) -> String {
        format!("lfs/objects/{}/{}/{}", &self.id[..2], &self.id[2..4], self.id)
    }
}
