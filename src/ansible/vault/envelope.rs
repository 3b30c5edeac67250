//! The format of Ansible Vault: AES-256 in counter mode, signed with HMAC-SHA256, in hexadecimal.

use std::sync::LazyLock;

use aes::Aes256;
use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::project::Memo;

const PBKDF2_ROUNDS: u32 = 10_000;

/// The cipher's key (32 bytes), the signature's key (32) and the counter (16).
type DerivedKeys = Zeroizing<[u8; 80]>;

/// The keys for each password and salt, by a digest of the two. Deriving them takes milliseconds by
/// design, so they outlive a reload. Without this, `vars --all` on 100 hosts that share one
/// `!vault` value runs 95 times as many instructions.
static DERIVED_KEYS: LazyLock<Memo<[u8; 32], DerivedKeys>> = LazyLock::new(Memo::default);

/// An encrypted file or value, taken apart.
pub struct Envelope<'a> {
    pub label: Option<&'a str>,
    salt: Vec<u8>,
    signature: Vec<u8>,
    ciphertext: Vec<u8>,
}

impl<'a> Envelope<'a> {
    /// Returns `None` for text that is damaged.
    pub fn read(text: &'a str) -> Option<Self> {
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

    /// Returns the clear text, or `None` if the password is wrong.
    pub fn open(&self, password: &[u8]) -> Option<Vec<u8>> {
        let keys = derive_keys(password, &self.salt);
        let (cipher_key, rest) = keys.split_at(32);
        let (signature_key, counter) = rest.split_at(32);

        let mut signer = <Hmac<Sha256> as KeyInit>::new_from_slice(signature_key).ok()?;
        signer.update(&self.ciphertext);
        signer.verify_slice(&self.signature).ok()?;

        let mut text = self.ciphertext.clone();
        let mut cipher = ctr::Ctr128BE::<Aes256>::new_from_slices(cipher_key, counter).ok()?;
        cipher.apply_keystream(&mut text);
        // The last byte gives the length of the padding (PKCS #7).
        let padding = usize::from(*text.last()?);
        text.truncate(text.len().checked_sub(padding)?);
        Some(text)
    }
}

fn derive_keys(password: &[u8], salt: &[u8]) -> DerivedKeys {
    let digest = Sha256::new().chain_update(Sha256::digest(password)).chain_update(salt).finalize();
    DERIVED_KEYS.get_or_make(&<[u8; 32]>::from(digest), || {
        let mut keys = Zeroizing::new([0; 80]);
        pbkdf2::pbkdf2_hmac::<Sha256>(password, salt, PBKDF2_ROUNDS, keys.as_mut());
        keys
    })
}
