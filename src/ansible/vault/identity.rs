//! Where vault passwords come from: files, pipes and programs.

use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use super::{Keyring, is_encrypted};
use crate::ansible::config::Config;
use crate::ansible::options::AnsibleOptions;
use crate::diagnostic::Diagnostic;
use crate::outside::{Failure, Interaction, Outside, Program};
use crate::project::{Kind, Snapshot};
use crate::value::{Origin, Source};

type Fetched = Result<Zeroizing<Vec<u8>>, Failure>;

/// A vault id: a file, a pipe or a program that is to give a password.
pub struct Identity {
    pub label: Option<String>,
    pub path: PathBuf,
    /// The setting that names it, or `None` if an option does.
    pub configured_at: Option<Origin>,
}

impl Identity {
    /// Lists the identities in the order in which Ansible fetches their passwords.
    pub fn all(files: &Snapshot, config: &Config, options: &AnsibleOptions) -> Vec<Self> {
        let path = |text: &str| files.relative(options.expand_path(text));
        let labelled = |id: &String, configured_at| {
            let (label, file) = id.split_once('@').unwrap_or(("", id));
            Self {
                label: Some(label.to_owned()).filter(|label| !label.is_empty()),
                path: path(file),
                configured_at,
            }
        };
        // A password file has the default label, which a client script is told. A bare id has none.
        let plain = |path, configured_at| Self {
            label: Some(config.vault_identity.clone()),
            path,
            configured_at,
        };
        let mut identities = Vec::new();
        for id in &config.vault_identities.value {
            identities.push(labelled(id, config.vault_identities.at));
        }
        for id in &options.vault_ids {
            identities.push(labelled(id, None));
        }
        for file in &options.vault_password_files {
            identities.push(plain(path(file), None));
        }
        if let Some(file) = &config.vault_password_file {
            identities.push(plain(file.value.clone(), file.at));
        }
        identities
    }

    pub fn is_prompt(&self) -> bool {
        self.path == Path::new("prompt") || self.path == Path::new("prompt_ask_vault_pass")
    }

    /// Reads the password, or runs its program. A password file may itself be encrypted, with one
    /// of the `earlier` passwords.
    pub fn fetch(&self, files: &Snapshot, earlier: &Keyring, outside: &Outside) -> Fetched {
        let failed = |error: Diagnostic| Failure::Failed(format!("it {}", error.message));
        // A project's own file must not be able to make whowins wait on a pipe.
        let is_users_choice = self.configured_at.is_none_or(|at| !at.source.is_file());
        let contents = if is_users_choice && files.kind(&self.path) == Kind::Special {
            outside.drain(&files.absolute(&self.path))?
        } else {
            let contents = files.read(&self.path).map_err(failed)?;
            if contents.is_executable {
                return self.run(files, outside);
            }
            contents.bytes
        };
        let text = contents.trim_ascii();
        if !is_encrypted(text) {
            return without_line_breaks(text);
        }
        let clear = earlier.open_file(text, files.source(&self.path));
        let locked =
            |_| Failure::Failed("it is encrypted, and no password before it opens it".to_owned());
        without_line_breaks(&Zeroizing::new(clear.map_err(locked)?))
    }

    fn run(&self, files: &Snapshot, outside: &Outside) -> Fetched {
        let mut program = Program::script(files, &self.path).interaction(Interaction::Asks);
        let is_client =
            self.path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client"));
        if let Some(label) = self.label.as_deref().filter(|_| is_client) {
            program = program.arguments(["--vault-id", label]);
        }
        let output = outside.run(&program).result?;
        // What it printed is not repeated, since that may be the password.
        if !output.status.success() {
            return Err(Failure::Failed(format!("it ended with {}", output.status)));
        }
        without_line_breaks(&output.stdout)
    }

    /// Returns what the user is told when `fetch` has failed.
    pub fn describe_failure(
        &self,
        source: Source,
        failure: &Failure,
        options: &AnsibleOptions,
    ) -> Diagnostic {
        let error = Diagnostic::new(format!("no vault password from {source}: {failure}"));
        let error = Diagnostic { origin: self.configured_at, ..error };
        if options.is_explored && matches!(failure, Failure::Failed(_)) {
            return error
                .with_help("type the password in Settings, or start with --ask-vault-pass");
        }
        error
    }
}

fn without_line_breaks(bytes: &[u8]) -> Fetched {
    let is_text = |byte: &u8| !matches!(byte, b'\r' | b'\n');
    match bytes.iter().position(is_text).zip(bytes.iter().rposition(is_text)) {
        Some((first, last)) => Ok(bytes[first..=last].to_vec().into()),
        None => Err(Failure::Failed("it is empty".to_owned())),
    }
}
