//! Ansible Vault: gathering passwords, and opening files and `!vault` values with them.

mod envelope;
mod identity;

use zeroize::Zeroizing;

use super::config::Config;
use super::options::AnsibleOptions;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::{Cx, SourceState, SourceStatus};
use crate::outside::{Failure, Outside};
use crate::project::Snapshot;
use crate::value::{Kind, Source, Tag, Value};
use envelope::Envelope;
use identity::Identity;

/// The vault passwords of one opening.
#[derive(Default)]
pub struct Keyring {
    passwords: Vec<Password>,
    /// The label of a password or a ciphertext that has none of its own.
    default_label: String,
    labels_must_match: bool,
    /// How each file or program that was to give a password fared.
    statuses: Vec<SourceStatus>,
}

struct Password {
    label: String,
    bytes: Zeroizing<Vec<u8>>,
}

pub fn is_encrypted(bytes: &[u8]) -> bool {
    bytes.starts_with(b"$ANSIBLE_VAULT")
}

impl Keyring {
    /// Fetches every password that the options and the configuration name. As in Ansible, an option
    /// that gives no password is fatal only if there is no other password.
    pub fn gather(
        files: &Snapshot,
        config: &Config,
        options: &AnsibleOptions,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let mut keyring = Self {
            default_label: config.vault_identity.clone(),
            labels_must_match: config.vault_id_match,
            ..Self::default()
        };
        let typed = options.typed_vault_password.as_ref().map(|typed| typed.trim().as_bytes());
        let mut failed_options = Vec::new();
        for identity in Identity::all(files, config, options) {
            if identity.is_prompt() {
                match typed {
                    Some(typed) => keyring.add(identity.label.as_deref(), typed),
                    None => cx.warn(Diagnostic::new(
                        "a vault id `prompt` takes its password from --ask-vault-pass",
                    )),
                }
                continue;
            }
            let source = files.source(&identity.path);
            let state = match identity.fetch(files.working_tree(), &keyring, outside) {
                Ok(password) => {
                    keyring.add(identity.label.as_deref(), &password);
                    SourceState::Read
                }
                Err(failure @ Failure::NotAllowed { .. }) => {
                    let gap = identity.describe_failure(source, &failure, options);
                    cx.gap(gap.with_kind(DiagnosticKind::NotAllowed(source)));
                    SourceState::of_failure(&failure, source.whole())
                }
                Err(failure) => {
                    let error = identity.describe_failure(source, &failure, options);
                    match identity.configured_at {
                        Some(_) => cx.gap(error.clone().lacking(source)),
                        None => failed_options.push(error.clone()),
                    }
                    SourceState::Failed(error)
                }
            };
            let status = SourceStatus::new(source.to_string(), "vault password", state);
            keyring.statuses.push(SourceStatus { origin: identity.configured_at, ..status });
        }
        if let Some(typed) = typed {
            keyring.add(None, typed);
        }
        for error in failed_options {
            if keyring.is_empty() {
                return Err(error);
            }
            cx.warn(error);
        }
        Ok(keyring)
    }

    pub fn statuses(&self) -> &[SourceStatus] {
        &self.statuses
    }

    /// Whether this file is one that was to give a password.
    pub fn is_password_file(&self, source: Source) -> bool {
        self.statuses.iter().any(|status| status.name == source.name().as_str())
    }

    /// Returns each label with its password, in the order in which they were gathered.
    pub fn passwords(&self) -> impl ExactSizeIterator<Item = (&str, &[u8])> {
        self.passwords.iter().map(|password| (password.label.as_str(), password.bytes.as_slice()))
    }

    pub fn is_empty(&self) -> bool {
        self.passwords.is_empty()
    }

    /// Decrypts a whole file. If no password opens it, the error is `lacking` the file.
    pub fn open_file(&self, bytes: &[u8], source: Source) -> Result<Vec<u8>> {
        let envelope = std::str::from_utf8(bytes).ok().and_then(Envelope::read);
        let envelope =
            envelope.ok_or_else(|| Diagnostic::at(source.line(1), "this vault file is damaged"))?;
        self.open(&envelope).ok_or_else(|| {
            let cause = if self.is_empty() {
                "no vault password was given"
            } else {
                "no vault password opens it"
            };
            Diagnostic::at(source.whole(), format!("is encrypted, and {cause}"))
                .with_help("--vault-password-file FILE or --ask-vault-pass opens it")
                .lacking(source)
        })
    }

    /// Decrypts a `!vault` value into a secret, which Ansible never renders. Any other value, and
    /// one that no password opens, stays as it is.
    pub fn open_value(&self, value: &Value) -> Value {
        let Kind::Encrypted(text) = &value.kind else { return value.clone() };
        match Envelope::read(text).and_then(|envelope| self.open(&envelope)) {
            Some(clear) => Value::text(String::from_utf8_lossy(&clear), value.origin)
                .tagged(Tag::Unsafe)
                .into_secret(),
            None => value.clone(),
        }
    }

    /// Tries the passwords with the ciphertext's label first, and then the others.
    fn open(&self, envelope: &Envelope) -> Option<Vec<u8>> {
        let label = envelope.label.unwrap_or(&self.default_label);
        let (matching, others): (Vec<_>, Vec<_>) =
            self.passwords.iter().partition(|password| password.label == label);
        let others = others.into_iter().filter(|_| !self.labels_must_match);
        matching.into_iter().chain(others).find_map(|password| envelope.open(&password.bytes))
    }

    fn add(&mut self, label: Option<&str>, bytes: &[u8]) {
        let label = label.unwrap_or(&self.default_label).to_owned();
        self.passwords.push(Password { label, bytes: bytes.to_vec().into() });
    }
}
