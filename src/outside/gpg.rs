//! Opening PGP messages with `gpg`.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{Answer, Failure, Output, Outside, Program, Tool, leftovers};

const PRIVATE_KEYS: &str = "private-keys-v1.d";
const KEY_FILES: [&str; 4] =
    ["pubring.kbx", "pubring.gpg", "secring.gpg", "public-keys.d/pubring.db"];

/// The keys of a GnuPG home directory, linked into a private one. In the original, gpg would leave
/// sockets and lock files, and obey a `gpg.conf` that can name programs to run.
pub struct Keyring(PathBuf);

impl Keyring {
    /// The keyring of a GnuPG home directory, or `None` if that has no private key.
    pub fn of(directory: &Path) -> Result<Option<Self>, Failure> {
        let listing = directory.join(PRIVATE_KEYS).read_dir().into_iter().flatten().flatten();
        let mut names: Vec<PathBuf> =
            listing.map(|entry| Path::new(PRIVATE_KEYS).join(entry.file_name())).collect();
        if names.is_empty() && !directory.join("secring.gpg").exists() {
            return Ok(None);
        }
        names.extend(KEY_FILES.map(PathBuf::from));
        names.retain(|name| directory.join(name).is_file());
        let link = |home: &Path| -> io::Result<()> {
            for name in &names {
                std::fs::create_dir_all(home.join(name).parent().unwrap_or(home))?;
                symlink(directory.join(name), home.join(name))?;
            }
            // gpg looks in this database only if it is told to use keyboxd.
            if home.join("public-keys.d").exists() {
                std::fs::write(home.join("common.conf"), "use-keyboxd\n")?;
            }
            Ok(())
        };
        leftovers::folder_for(&(directory, &names), link).map(|home| Some(Self(home)))
    }

    fn decrypt_command(&self, message: &str) -> Program {
        Program::tool(Tool::Gpg, &self.0)
            .variable("GNUPGHOME", &self.0)
            .arguments([
                "--batch",
                "--no-tty",
                "--pinentry-mode",
                "error",
                "--trust-model",
                "always",
                "--decrypt",
            ])
            .input(message.as_bytes())
            .shown_as("gpg")
    }
}

impl Outside {
    /// gpg prints nothing if no key opens the message. It never asks for a passphrase, and its
    /// agent ends when the private home directory is removed.
    pub fn decrypt(&self, keyring: &Keyring, message: &str) -> Answer<Output> {
        self.run(&keyring.decrypt_command(message))
    }

    /// Whether `decrypt` would answer at once, without running gpg.
    pub fn has_decrypted(&self, keyring: &Keyring, message: &str) -> bool {
        self.shared.outputs.has(&keyring.decrypt_command(message))
    }
}
