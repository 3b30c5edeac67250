//! The filter `password_hash`, for the two SHA schemes of `crypt`.

use sha_crypt::{Params, sha256_crypt, sha512_crypt};

use crate::ansible::config::Version;
use crate::ansible::render::scope::Scope;
use crate::jinja::{self, Args, Error, Object, Result, common, fail};

/// The digits of `crypt`'s base 64, which are also the letters that a salt may have.
const DIGITS: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const MAX_SALT_BYTES: usize = 16;
/// With this many rounds, the hash does not name them.
const IMPLIED_ROUNDS: u32 = 5_000;
/// Each round hashes the password again, so each of these many bytes costs a step more.
const BYTES_OF_STEP: usize = 64;

#[derive(Clone, Copy)]
enum Scheme {
    Sha256 = 5,
    Sha512 = 6,
}

pub fn password_hash(scope: &Scope, subject: &Object, args: &Args) -> Result<Object> {
    let [scheme, salt, _, rounds, ident] =
        args.bind(["hashtype", "salt", "salt_size", "rounds", "ident"])?;
    let salt = salt.given()?.map(Object::text).transpose()?.filter(|salt| !salt.is_empty());
    let Some(salt) = salt else {
        return Err(Error::unknown("password_hash without a salt gives another value each time"));
    };
    let (scheme, usual_rounds) = match (scheme.str("sha512")?, ident.given()?) {
        ("sha256" | "sha256_crypt", None) => (Scheme::Sha256, 535_000),
        ("sha512" | "sha512_crypt", None) => (Scheme::Sha512, 656_000),
        _ => return Err(Error::unknown("password_hash is supported only for sha256 and sha512")),
    };
    if salt.len() > MAX_SALT_BYTES || !salt.bytes().all(|letter| DIGITS.contains(&letter)) {
        return fail("a salt has at most 16 letters, digits, dots and slashes");
    }
    let rounds = u32::try_from(rounds.int(usual_rounds)?).unwrap_or(0);
    let params = Params::new(rounds)
        .map_err(|_| Error::unknown("password_hash is not supported with this number of rounds"))?;
    let salt = if scope.config().version >= Version::LIBXCRYPT {
        generated_salt(salt.as_bytes())?
    } else {
        salt.to_string()
    };
    let password = subject.str()?;
    jinja::steps((rounds as usize).saturating_mul(1 + password.len() / BYTES_OF_STEP))?;
    let setting = match rounds {
        IMPLIED_ROUNDS => format!("${}${salt}$", scheme as u8),
        _ => format!("${}$rounds={rounds}${salt}$", scheme as u8),
    };
    let request = common::digest("sha256", format!("{setting}{password}").as_bytes())?;
    let hash = scope.cache().password_hashes.get_or_make(&request, || {
        format!("{setting}{}", scheme.hash(password.as_bytes(), salt.as_bytes(), params)).into()
    });
    Ok(hash.into())
}

/// libxcrypt's `crypt_gensalt`, to which Ansible hands the salt as if it were random bytes. It
/// encodes each group of three bytes that another byte follows.
fn generated_salt(bytes: &[u8]) -> Result<String> {
    if bytes.len() <= 3 {
        return Err(Error::unknown("password_hash is not supported with so short a salt"));
    }
    let used = ((bytes.len() - 1) / 3 * 3).min(MAX_SALT_BYTES / 4 * 3);
    Ok(encoded(&bytes[..used]))
}

impl Scheme {
    /// `crypt` writes the digest in groups of three bytes, one from each third, in turning order.
    fn hash(self, password: &[u8], salt: &[u8], params: Params) -> String {
        let (digest, turn) = match self {
            Self::Sha256 => (sha256_crypt(password, salt, params).to_vec(), 2),
            Self::Sha512 => (sha512_crypt(password, salt, params).to_vec(), 1),
        };
        let third = digest.len() / 3;
        let mut bytes = Vec::new();
        for index in 0..third {
            let mut group = [0, 1, 2].map(|part| digest[index + part * third]);
            group.rotate_left(index * turn % 3);
            bytes.extend(group.iter().rev());
        }
        bytes.extend(&digest[3 * third..]);
        encoded(&bytes)
    }
}

/// `crypt`'s base 64, which starts with the lowest bits.
fn encoded(bytes: &[u8]) -> String {
    let mut text = String::new();
    for group in bytes.chunks(3) {
        let bits = group.iter().rev().fold(0, |bits, byte| bits << 8 | usize::from(*byte));
        text.extend((0..=group.len()).map(|digit| char::from(DIGITS[bits >> (6 * digit) & 63])));
    }
    text
}
