//! Ansible Vault: gathering passwords, and opening files and `!vault` values with them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use aes::Aes256;
use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::config::{Config, expand_path};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Options, SourceState, SourceStatus};
use crate::outside::{Outside, Program};
use crate::project::{Memo, Snapshot};
use crate::value::{Kind, Origin, Source, Tag, Value};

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

/// A password that is to be fetched.
struct Identity {
    label: Option<String>,
    path: PathBuf,
    /// `None` if an option names it.
    configured_at: Option<Origin>,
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
        let (default_label, labels_must_match) = (config.vault_identity.clone(), config.vault_id_match);
        let mut keyring = Self { default_label, labels_must_match, ..Self::default() };
        let typed = options.secret("ask-vault-pass").map(|typed| typed.trim().as_bytes());
        if let Some(typed) = typed {
            keyring.add(None, typed);
        }
        let mut refusals = Vec::new();
        for identity in identities(files, config, options) {
            if identity.path == Path::new("prompt") {
                match typed {
                    Some(typed) => keyring.add(identity.label.as_deref(), typed),
                    None => cx.warn(Diagnostic::new("a vault id `prompt` takes its password from --ask-vault-pass")),
                }
                continue;
            }
            let source = files.source(&identity.path);
            let state = match identity.fetch(files.working_tree(), outside) {
                Ok(password) => {
                    keyring.add(identity.label.as_deref(), &password);
                    SourceState::Read
                }
                Err((state, cause)) => {
                    let message = format!("no vault password from {source}: {cause}");
                    let failure = Diagnostic { origin: identity.configured_at, ..Diagnostic::new(message) };
                    match (&state, identity.configured_at) {
                        (None, None) => refusals.push(failure.clone()),
                        _ => cx.gap(failure.clone().lacking(source)),
                    }
                    state.unwrap_or(SourceState::Failed(failure))
                }
            };
            let status = SourceStatus::new(source.to_string(), "vault password", state);
            keyring.statuses.push(SourceStatus { origin: identity.configured_at, ..status });
        }
        for refusal in refusals {
            if keyring.is_empty() {
                return Err(refusal);
            }
            cx.warn(refusal);
        }
        Ok(keyring)
    }

    pub fn is_empty(&self) -> bool {
        self.passwords.is_empty()
    }

    pub fn open_file(&self, bytes: &[u8], source: Source) -> Result<Vec<u8>> {
        let envelope = std::str::from_utf8(bytes).ok().and_then(Envelope::read);
        let envelope = envelope.ok_or_else(|| Diagnostic::at(source.line(1), "this vault file is damaged"))?;
        self.open(&envelope).ok_or_else(|| {
            let cause = if self.is_empty() { "no vault password was given" } else { "no vault password opens it" };
            Diagnostic::at(source.whole(), format!("is encrypted, and {cause}"))
                .with_help("--vault-password-file FILE or --ask-vault-pass opens it")
                .lacking(source)
        })
    }

    /// A secret, if this is ciphertext that a key opens. Ansible never renders the clear text.
    pub fn open_value(&self, value: &Value) -> Value {
        let Kind::Encrypted(text) = &value.kind else { return value.clone() };
        match Envelope::read(text).and_then(|envelope| self.open(&envelope)) {
            Some(clear) => Value::text(String::from_utf8_lossy(&clear), value.origin).tagged(Tag::Unsafe).into_secret(),
            None => value.clone(),
        }
    }

    fn open(&self, envelope: &Envelope) -> Option<Vec<u8>> {
        let label = envelope.label.unwrap_or(&self.default_label);
        let (matching, others): (Vec<_>, Vec<_>) = self.passwords.iter().partition(|password| password.label == label);
        let others = others.into_iter().filter(|_| !self.labels_must_match);
        matching.into_iter().chain(others).find_map(|password| envelope.open(&password.bytes))
    }

    fn add(&mut self, label: Option<&str>, bytes: &[u8]) {
        let label = label.unwrap_or(&self.default_label).to_owned();
        self.passwords.push(Password { label, bytes: bytes.to_vec().into() });
    }
}

fn identities(files: &Snapshot, config: &Config, options: &Options) -> Vec<Identity> {
    let path = |text: &str| files.relative(expand_path(text, options));
    let labelled = |id: &String, configured_at| {
        let (label, file) = id.split_once('@').unwrap_or(("", id));
        Identity { label: Some(label.to_owned()).filter(|label| !label.is_empty()), path: path(file), configured_at }
    };
    let plain = |path, configured_at| Identity { label: None, path, configured_at };
    let listed = config.vault_identities.value.iter().map(|id| labelled(id, config.vault_identities.at));
    listed
        .chain(options.all("vault-id").iter().map(|id| labelled(id, None)))
        .chain(options.all("vault-password-file").iter().map(|file| plain(path(file), None)))
        .chain(config.vault_password_file.iter().map(|file| plain(file.value.clone(), file.at)))
        .collect()
}

impl Identity {
    /// The error is the cause, with the state of a program that was not allowed.
    fn fetch(
        &self,
        files: &Snapshot,
        outside: &Outside,
    ) -> std::result::Result<Zeroizing<Vec<u8>>, (Option<SourceState>, String)> {
        let contents = files.read(&self.path).map_err(|error| (None, format!("it {}", error.message)))?;
        let password = if contents.is_executable {
            let is_client = self.path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client"));
            let label = self.label.as_deref().filter(|_| is_client);
            let program =
                Program::script(files, &self.path).arguments(label.into_iter().flat_map(|label| ["--vault-id", label]));
            let output = outside.run(&program).result.map_err(|failure| {
                let state = SourceState::of_failure(&failure, files.source(&self.path).whole());
                (Some(state).filter(|state| matches!(state, SourceState::NotAllowed { .. })), failure.to_string())
            })?;
            // What it printed is not repeated, since that may be the password.
            if !output.status.success() {
                return Err((None, format!("it ended with {}", output.status)));
            }
            let is_text = |byte: &u8| !matches!(byte, b'\r' | b'\n');
            let (first, last) = (output.stdout.iter().position(is_text), output.stdout.iter().rposition(is_text));
            first.zip(last).map(|(first, last)| output.stdout[first..=last].to_vec()).unwrap_or_default()
        } else {
            contents.bytes.trim_ascii().to_vec()
        };
        if password.is_empty() { Err((None, "it is empty".to_owned())) } else { Ok(password.into()) }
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
        Some(Self { label, salt: parts.next()??, signature: parts.next()??, ciphertext: parts.next()?? })
    }

    fn open(&self, password: &[u8]) -> Option<Vec<u8>> {
        let digest = Sha256::new().chain_update(Sha256::digest(password)).chain_update(&self.salt).finalize();
        let derived = DERIVED.get_or_make(&<[u8; 32]>::from(digest), || {
            let mut derived = Zeroizing::new([0; 80]);
            pbkdf2::pbkdf2_hmac::<Sha256>(password, &self.salt, ROUNDS, derived.as_mut());
            derived
        });
        let mut signer = <Hmac<Sha256> as KeyInit>::new_from_slice(&derived[32..64]).ok()?;
        signer.update(&self.ciphertext);
        signer.verify_slice(&self.signature).ok()?;
        let mut text = self.ciphertext.clone();
        ctr::Ctr128BE::<Aes256>::new_from_slices(&derived[..32], &derived[64..]).ok()?.apply_keystream(&mut text);
        text.truncate(text.len().checked_sub(usize::from(*text.last()?))?);
        Some(text)
    }
}
