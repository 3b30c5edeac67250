//! hiera-eyaml's `ENC[PKCS7,...]`: a CMS envelope, whose AES key is sealed with RSA.

use std::path::PathBuf;
use std::sync::Arc;

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockCipherDecrypt, BlockModeDecrypt, KeyInit, KeyIvInit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use cms::content_info::ContentInfo;
use cms::der::Decode;
use cms::enveloped_data::{EnvelopedData, RecipientInfo};
use rsa::Pkcs1v15Encrypt;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use zeroize::Zeroizing;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Memo, Snapshot};
use crate::value::{Origin, Text};

/// The private keys by their paths, each read on first use. A key keeps what it has decrypted, so
/// that RSA runs once for each value. Without that, `vars --all` on 2,000 nodes with one secret
/// takes 70 times as long.
#[derive(Default)]
pub struct Keyring(Memo<PathBuf, Result<Arc<PrivateKey>>>);

struct PrivateKey {
    rsa: rsa::PrivateKey,
    /// The plain text of each block by its base64, or `None` if this key does not open it.
    decrypted: Memo<String, Option<Text>>,
}

/// What becomes of a string in an eyaml file.
pub enum Decrypted {
    /// The string holds no encrypted block.
    Plain(Text),
    /// The string, with each block decrypted.
    Secret(Text),
    /// There is no key for one of its blocks.
    Locked,
}

/// One `ENC[scheme,base64]`, and the text around it.
struct Block<'a> {
    before: &'a str,
    scheme: &'a str,
    base64: &'a str,
    after: &'a str,
}

impl Keyring {
    /// Decrypts the blocks in `text` with the key in `key_file`, which must exist if it is given.
    pub fn open(
        &self,
        text: &Text,
        origin: Origin,
        key_file: Option<&PathBuf>,
        files: &Snapshot,
    ) -> Result<Decrypted> {
        // eyaml first looks for a block on one line, and leaves the string alone without one.
        let has_block =
            |line: &str| line.split_once("ENC[").is_some_and(|(_, rest)| rest.contains(']'));
        if !text.lines().any(has_block) {
            return Ok(Decrypted::Plain(text.clone()));
        }
        let mut plain = Zeroizing::new(String::new());
        let mut rest = text.as_str();
        while let Some(block) = next_block(rest) {
            let Some(path) = key_file.filter(|_| block.scheme.eq_ignore_ascii_case("PKCS7")) else {
                return Ok(Decrypted::Locked);
            };
            let key = self.0.get_or_make(path, || PrivateKey::read(files, path))?;
            let decrypted = key.decrypt(block.base64).ok_or_else(|| {
                let message = format!(
                    "this value is damaged, or was not encrypted for {}",
                    files.source(path)
                );
                Diagnostic::at(origin, message).with_help("--eyaml-private-key names another key")
            })?;
            plain.extend([block.before, &decrypted]);
            rest = block.after;
        }
        plain.push_str(rest);
        // `eyaml_lookup_key` calls Ruby's `chomp` on the result.
        let line = plain.strip_suffix('\n').unwrap_or(&plain);
        let chomped = line.strip_suffix('\r').unwrap_or(line).into();
        Ok(if rest.len() == text.len() {
            Decrypted::Plain(chomped)
        } else {
            Decrypted::Secret(chomped)
        })
    }
}

/// The first well-formed block in the text. One that names no scheme is PKCS7.
fn next_block(text: &str) -> Option<Block<'_>> {
    text.match_indices("ENC[").find_map(|(start, opening)| {
        let inside = &text[start + opening.len()..];
        let word = inside
            .trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
        let (scheme, body) = match word.strip_prefix(',') {
            Some(body) => (&inside[..inside.len() - word.len()], body),
            None => ("PKCS7", inside),
        };
        let end = body.trim_start_matches(|letter: char| {
            letter.is_ascii_alphanumeric() || "+/= \n".contains(letter)
        });
        let base64 = &body[..body.len() - end.len()];
        let after = end.strip_prefix(']').filter(|_| !scheme.is_empty() && !base64.is_empty())?;
        Some(Block { before: &text[..start], scheme, base64, after })
    })
}

impl PrivateKey {
    fn read(files: &Snapshot, path: &PathBuf) -> Result<Arc<Self>> {
        let text = files.read_text(path)?;
        let rsa = private_key_in(&text).ok_or_else(|| {
            Diagnostic::at(
                files.source(path).whole(),
                "this is no RSA private key in PEM form, without a passphrase",
            )
        })?;
        Ok(Arc::new(Self { rsa, decrypted: Memo::default() }))
    }

    fn decrypt(&self, base64: &str) -> Option<Text> {
        let base64 = base64.replace([' ', '\n', '='], "");
        self.decrypted
            .get_or_make(&base64, || self.open_envelope(&STANDARD_NO_PAD.decode(&base64).ok()?))
    }

    fn open_envelope(&self, der: &[u8]) -> Option<Text> {
        let envelope: EnvelopedData = ContentInfo::from_der(der).ok()?.content.decode_as().ok()?;
        let content = &envelope.encrypted_content;
        let iv = content.content_enc_alg.parameters.as_ref()?.value();
        let sealed = content.encrypted_content.as_ref()?.as_bytes();
        envelope.recip_infos.0.iter().find_map(|recipient| {
            let RecipientInfo::Ktri(recipient) = recipient else { return None };
            let key = Zeroizing::new(
                self.rsa.decrypt(Pkcs1v15Encrypt, recipient.enc_key.as_bytes()).ok()?,
            );
            match key.len() {
                16 => unseal::<aes::Aes128>(&key, iv, sealed),
                24 => unseal::<aes::Aes192>(&key, iv, sealed),
                _ => unseal::<aes::Aes256>(&key, iv, sealed),
            }
        })
    }
}

/// The first private key in the text. Like OpenSSL, this passes over what stands around it, such as
/// "Bag Attributes" or a certificate, and takes lines of any length.
fn private_key_in(text: &str) -> Option<rsa::PrivateKey> {
    let mut lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    lines.find(|line| line.starts_with("-----BEGIN ") && line.ends_with("PRIVATE KEY-----"))?;
    let base64: Zeroizing<String> =
        Zeroizing::new(lines.take_while(|line| !line.starts_with("-----END ")).collect());
    let der = Zeroizing::new(STANDARD_NO_PAD.decode(base64.trim_end_matches('=')).ok()?);
    rsa::PrivateKey::from_pkcs1_der(&der)
        .ok()
        .or_else(|| rsa::PrivateKey::from_pkcs8_der(&der).ok())
}

/// Decrypts the envelope's content with AES in CBC mode.
fn unseal<C: BlockCipherDecrypt + KeyInit>(key: &[u8], iv: &[u8], sealed: &[u8]) -> Option<Text> {
    let mut buffer = Zeroizing::new(sealed.to_vec());
    let plain = cbc::Decryptor::<C>::new_from_slices(key, iv)
        .ok()?
        .decrypt_padded::<Pkcs7>(&mut buffer)
        .ok()?;
    Some(String::from_utf8_lossy(plain).as_ref().into())
}
