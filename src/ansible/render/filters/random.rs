//! `random` and `shuffle` with a seed, as in `60 | random(seed=inventory_hostname)`. They draw what
//! Python's Mersenne Twister draws.

use sha2::{Digest, Sha512};

use super::Filter;
use crate::jinja::{self, Args, Error, Object, Param, Result, fail};

const WORDS: usize = 624;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "random" => random,
        "shuffle" => shuffle,
        _ => return None,
    })
}

fn random(subject: &Object, args: &Args) -> Result<Object> {
    let [start, step, seed] = args.bind(["start", "step", "seed"])?;
    let mut twister = Twister::seeded(seed)?;
    let Object::Int(end) = subject.open()? else {
        let mut items = subject.items()?;
        return twister.below(items.len() as i128).map(|at| items.swap_remove(at as usize));
    };
    let (start, step) = (start.int(0)?, Some(step.int(1)?).filter(|step| *step != 0).unwrap_or(1));
    let span = end.saturating_sub(start).saturating_add(step - step.signum());
    Ok(Object::Int(start + step * twister.below(span.checked_div(step).unwrap_or(0))?))
}

fn shuffle(subject: &Object, args: &Args) -> Result<Object> {
    let [mut seed] = args.bind(["seed"])?;
    if !seed.flag(false)? {
        seed.value = None;
    }
    let (mut twister, mut items) = (Twister::seeded(seed)?, subject.items()?);
    for last in (1..items.len()).rev() {
        items.swap(last, twister.below(last as i128 + 1)? as usize);
    }
    Ok(items.into())
}

struct Twister {
    state: [u32; WORDS],
    next: usize,
}

impl Twister {
    fn seeded(seed: Param) -> Result<Self> {
        let seed = seed
            .given()?
            .ok_or_else(|| Error::unknown("a random value without a seed is another each time"))?;
        let mut bytes = match seed.open()? {
            Object::Str(text) => [text.as_bytes(), &Sha512::digest(text.as_bytes())].concat(),
            number => number.int()?.unsigned_abs().to_be_bytes().into(),
        };
        jinja::steps(WORDS / 8 + bytes.len())?;
        bytes.drain(..bytes.iter().position(|byte| *byte != 0).unwrap_or(bytes.len() - 1));
        let key: Vec<u32> = bytes
            .rchunks(4)
            .map(|word| word.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte)))
            .collect();
        Ok(Self::from_key(&key))
    }

    /// The generator's own `init_by_array`.
    fn from_key(key: &[u32]) -> Self {
        let mut state = [19_650_218_u32; WORDS];
        let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        for at in 1..WORDS {
            state[at] = spread(state[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let keyed_rounds = WORDS.max(key.len());
        for round in 0..keyed_rounds + WORDS - 1 {
            let (at, part) = (round % (WORDS - 1) + 1, round % key.len());
            state[at] = match round < keyed_rounds {
                true => (state[at] ^ spread(state[at - 1], 1_664_525))
                    .wrapping_add(key[part])
                    .wrapping_add(part as u32),
                false => (state[at] ^ spread(state[at - 1], 1_566_083_941)).wrapping_sub(at as u32),
            };
            if at == WORDS - 1 {
                state[0] = state[at];
            }
        }
        state[0] = 1 << 31;
        Self { state, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let (state, at) = (&mut self.state, self.next);
        let mixed = (state[at] & (1 << 31)) | (state[(at + 1) % WORDS] & (u32::MAX >> 1));
        state[at] = state[(at + 397) % WORDS] ^ (mixed >> 1) ^ ((mixed & 1) * 0x9908_b0df);
        self.next = (at + 1) % WORDS;
        let mut word = state[at];
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }

    fn below(&mut self, count: i128) -> Result<i128> {
        if count <= 0 {
            return fail("there is nothing to choose from");
        }
        let bits = 128 - count.leading_zeros();
        loop {
            let words = (0..bits)
                .step_by(32)
                .map(|shift| i128::from(self.word() >> (32 - (bits - shift).min(32))) << shift);
            let drawn: i128 = words.sum();
            if drawn < count {
                return Ok(drawn);
            }
        }
    }
}
