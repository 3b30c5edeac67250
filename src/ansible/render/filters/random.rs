//! `random` and `shuffle` with a seed, as in `60 | random(seed=inventory_hostname)`. They draw what
//! Python's Mersenne Twister draws.

use rand_mt::Mt;
use sha2::{Digest, Sha512};

use super::Filter;
use crate::jinja::{self, Args, Error, Object, Param, Result, fail};

/// The size of the generator's state, in words of 32 bits.
const STATE_WORDS: usize = 624;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "random" => random,
        "shuffle" => shuffle,
        _ => return None,
    })
}

fn random(subject: &Object, args: &Args) -> Result<Object> {
    let [start, step, seed] = args.bind(["start", "step", "seed"])?;
    let mut generator = seeded(seed)?;
    let Object::Int(end) = subject.open()? else {
        let mut items = subject.items()?;
        let position = draw_below(&mut generator, items.len() as i128)?;
        return Ok(items.swap_remove(position as usize));
    };
    let start = start.int(0)?;
    let step = match step.int(1)? {
        0 => 1,
        step => step,
    };
    // This is Python's `randrange`.
    let span = end.saturating_sub(start).saturating_add(step - step.signum());
    let count = span.checked_div(step).unwrap_or(0);
    Ok(Object::Int(start + step * draw_below(&mut generator, count)?))
}

fn shuffle(subject: &Object, args: &Args) -> Result<Object> {
    let [mut seed] = args.bind(["seed"])?;
    // Unlike `random`, this filter takes a false seed for none.
    if !seed.flag(false)? {
        seed.value = None;
    }
    let mut generator = seeded(seed)?;
    let mut items = subject.items()?;
    for last in (1..items.len()).rev() {
        items.swap(last, draw_below(&mut generator, last as i128 + 1)? as usize);
    }
    Ok(items.into())
}

/// Seeds a generator as Python's `random.seed` does: with the words of a large number, least
/// significant first. A string stands for its bytes followed by their SHA-512.
fn seeded(seed: Param) -> Result<Mt> {
    let Some(seed) = seed.given()? else {
        return Err(Error::unknown("a random value without a seed is another each time"));
    };
    let bytes = match seed.open()? {
        Object::Str(text) => [text.as_bytes(), &Sha512::digest(text.as_bytes())].concat(),
        number => number.int()?.unsigned_abs().to_be_bytes().into(),
    };
    jinja::steps(STATE_WORDS / 8 + bytes.len())?;
    let leading_zeros = bytes.iter().position(|byte| *byte != 0).unwrap_or(bytes.len() - 1);
    let words = bytes[leading_zeros..].rchunks(4);
    // Python mixes in all of a longer key, and `rand_mt` only this much.
    if words.len() > STATE_WORDS {
        return Err(Error::unknown("a seed this long is not supported"));
    }
    let key = words.map(|word| word.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)));
    Ok(Mt::new_with_key(key))
}

/// Draws a number from 0 to below `count` as Python's `_randbelow` does: it takes as many bits as
/// `count` has, until they give such a number.
fn draw_below(generator: &mut Mt, count: i128) -> Result<i128> {
    if count <= 0 {
        return fail("there is nothing to choose from");
    }
    let bits = i128::BITS - count.leading_zeros();
    loop {
        let mut drawn = 0;
        for shift in (0..bits).step_by(32) {
            let wanted = (bits - shift).min(32);
            drawn += i128::from(generator.next_u32() >> (32 - wanted)) << shift;
        }
        if drawn < count {
            return Ok(drawn);
        }
    }
}
