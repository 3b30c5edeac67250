//! Ansible Vault: gathering passwords, and opening files and `!vault` values with them.

use std::sync::LazyLock;

use aes::Aes256;
use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::config::Config;
use super::identity::Identity;
use crate::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::fleet::{Cx, Options, SourceState, SourceStatus};
use crate::outside::{Failure, Outside};
use crate::project::{Memo, Snapshot};
use crate::value::{Kind, Source, Tag, Value};

const ROUNDS: u32 = 10_000;

/// The cipher's key, the signature's key and the counter.
type Derived = Zeroizing<[u8; 80]>;

/// Deriving takes milliseconds by design, so it is done once for each password and salt, which
/// are known here by their digest, and not again on every reload.
static DERIVED: LazyLock<Memo<[u8; 32], Derived>> = LazyLock::new(Memo::default);

#[derive(Default)]
pub struct Keyring {
    passwords: Vec<Password>,
    /// The label that goes without saying.
    default_label: String,
    labels_must_match: bool,
    pub statuses: Vec<SourceStatus>,
}

struct Password {
    label: String,
    bytes: Zeroizing<Vec<u8>>,
}

struct Envelope<'a> {
    label: Option<&'a str>,
    salt: Vec<u8>,
    signature: Vec<u8>,
    ciphertext: Vec<u8>,
}

pub fn is_encrypted(bytes: &[u8]) -> bool {
    bytes.starts_with(b"$ANSIBLE_VAULT")
}

impl Keyring {
    /// Like Ansible, it stops for a password file that an option names only if there is no other key.
    pub fn gather(
        files: &Snapshot,
        config: &Config,
        options: &Options,
        outside: &Outside,
        cx: &mut Cx,
    ) -> Result<Self> {
        let mut keyring = Self {
            default_label: config.vault_identity.clone(),
            labels_must_match: config.vault_id_match,
            ..Self::default()
        };
        let typed = options.secret("ask-vault-pass").map(|typed| typed.trim().as_bytes());
        let mut refusals = Vec::new();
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
                    cx.gap(
                        identity
                            .gave_none(source, &failure, options)
                            .with_kind(DiagnosticKind::NotAllowed(source)),
                    );
                    SourceState::of_failure(&failure, source.whole())
                }
                Err(failure) => {
                    let error = identity.gave_none(source, &failure, options);
                    match identity.configured_at {
                        Some(_) => cx.gap(error.clone().lacking(source)),
                        None => refusals.push(error.clone()),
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
        for refusal in refusals {
            if keyring.is_empty() {
                return Err(refusal);
            }
            cx.warn(refusal);
        }
        Ok(keyring)
    }

    /// Each password with its label, in the order in which they were gathered.
    pub fn passwords(&self) -> impl ExactSizeIterator<Item = (&str, &[u8])> {
        self.passwords.iter().map(|password| (password.label.as_str(), password.bytes.as_slice()))
    }

    pub fn is_empty(&self) -> bool {
        self.passwords.is_empty()
    }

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

    /// A secret, if this is ciphertext that a key opens. Ansible never renders the clear text.
    pub fn open_value(&self, value: &Value) -> Value {
        let Kind::Encrypted(text) = &value.kind else { return value.clone() };
        match Envelope::read(text).and_then(|envelope| self.open(&envelope)) {
            Some(clear) => Value::text(String::from_utf8_lossy(&clear), value.origin)
                .tagged(Tag::Unsafe)
                .into_secret(),
            None => value.clone(),
        }
    }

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

impl<'a> Envelope<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let (header, body) = text.split_once('\n')?;
        let label = match header.split(';').map(str::trim).collect::<Vec<_>>()[..] {
            ["$ANSIBLE_VAULT", _, "AES256"] => None,
            ["$ANSIBLE_VAULT", _, "AES256", label, ..] => Some(label),
            _ => return None,
        };
        let lines = hex::decode(body.split_whitespace().collect::<String>()).ok()?;
        let mut parts = lines.splitn(3, |byte| *byte == b'\n').map(|line| hex::decode(line).ok());
        Some(Self {
            label,
            salt: parts.next()??,
            signature: parts.next()??,
            ciphertext: parts.next()??,
        })
    }

    fn open(&self, password: &[u8]) -> Option<Vec<u8>> {
        let digest = Sha256::new()
            .chain_update(Sha256::digest(password))
            .chain_update(&self.salt)
            .finalize();
        let derived = DERIVED.get_or_make(&<[u8; 32]>::from(digest), || {
            let mut derived = Zeroizing::new([0; 80]);
            pbkdf2::pbkdf2_hmac::<Sha256>(password, &self.salt, ROUNDS, derived.as_mut());
            derived
        });
        let mut signer = <Hmac<Sha256> as KeyInit>::new_from_slice(&derived[32..64]).ok()?;
        signer.update(&self.ciphertext);
        signer.verify_slice(&self.signature).ok()?;
        let mut text = self.ciphertext.clone();
        ctr::Ctr128BE::<Aes256>::new_from_slices(&derived[..32], &derived[64..])
            .ok()?
            .apply_keystream(&mut text);
        text.truncate(text.len().checked_sub(usize::from(*text.last()?))?);
        Some(text)
    }
}
