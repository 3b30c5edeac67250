//! Ruby's `Random.new(seed).rand(limit)`, on which the numbers of `fqdn_rand` rest.

use md5::{Digest, Md5};

const WORDS: usize = 624;

/// The Mersenne Twister MT19937.
struct Twister {
    state: [u32; WORDS],
    next: usize,
}

/// The first number below `limit` of the generator that is seeded with this text's MD5.
pub fn below(limit: u64, seed: &str) -> u64 {
    let seed = Md5::digest(seed).iter().fold(0_u128, |seed, byte| seed << 8 | u128::from(*byte));
    let key: Vec<u32> = (0..4)
        .map(|word| seed >> (32 * word))
        .take_while(|rest| *rest != 0)
        .map(|rest| rest as u32)
        .collect();
    let mut twister = Twister::new(if key.is_empty() { &[0] } else { &key });
    let highest = limit.saturating_sub(1);
    let mask = u64::MAX.checked_shr(highest.leading_zeros()).unwrap_or(0);
    loop {
        let high = if mask >> 32 == 0 { 0 } else { (u64::from(twister.word()) << 32) & mask };
        if high > highest {
            continue;
        }
        let number = (high | u64::from(twister.word())) & mask;
        if number <= highest {
            return number;
        }
    }
}

impl Twister {
    fn new(key: &[u32]) -> Self {
        let mut state = [19_650_218_u32; WORDS];
        let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        for index in 1..WORDS {
            state[index] = spread(state[index - 1], 1_812_433_253).wrapping_add(index as u32);
        }
        let mut index = 1;
        for round in 0..2 * WORDS - 1 {
            state[index] = if round < WORDS {
                let part = round % key.len();
                (state[index] ^ spread(state[index - 1], 1_664_525))
                    .wrapping_add(key[part])
                    .wrapping_add(part as u32)
            } else {
                (state[index] ^ spread(state[index - 1], 1_566_083_941)).wrapping_sub(index as u32)
            };
            index += 1;
            if index == WORDS {
                (state[0], index) = (state[WORDS - 1], 1);
            }
        }
        state[0] = 1 << 31;
        Self { state, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let [own, next, far] = [0, 1, 397].map(|offset| self.state[(self.next + offset) % WORDS]);
        let joined = (own & 1 << 31) | (next & !(1 << 31));
        let mut word = far ^ (joined >> 1) ^ if joined & 1 == 1 { 0x9908_b0df } else { 0 };
        self.state[self.next] = word;
        self.next = (self.next + 1) % WORDS;
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }
}
