//! Ruby's `Random.new(seed).rand(limit)`, on which the numbers of `fqdn_rand` rest.

use md5::{Digest, Md5};
use rand_mt::Mt;

/// The first number below `limit` from the generator that is seeded with the MD5 of `seed`.
pub fn below(limit: u64, seed: &str) -> u64 {
    Generator::new(&Md5::digest(seed)).below(limit)
}

pub struct Generator(Mt);

impl Generator {
    /// The seed is a digest, read as one number with its highest byte first. Ruby's `rand_init`
    /// takes the 32-bit words of that, lowest first, without leading zeros.
    pub fn new(digest: &[u8]) -> Self {
        let (words, _) = digest.as_chunks::<4>();
        let mut words: Vec<u32> = words.iter().rev().copied().map(u32::from_be_bytes).collect();
        while words.len() > 1 && words.pop_if(|word| *word == 0).is_some() {}
        Self(Mt::new_with_key(words))
    }

    /// Ruby's `limited_rand` draws 32 bits at a time, the upper half first if the limit needs one,
    /// and starts again as soon as the number is too large.
    pub fn below(&mut self, limit: u64) -> u64 {
        let highest = limit.saturating_sub(1);
        let mask = u64::MAX.checked_shr(highest.leading_zeros()).unwrap_or(0);
        loop {
            let upper =
                if mask >> 32 == 0 { 0 } else { (u64::from(self.0.next_u32()) << 32) & mask };
            if upper > highest {
                continue;
            }
            let number = (upper | u64::from(self.0.next_u32())) & mask;
            if number <= highest {
                return number;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ruby gives these for `Random.new(Digest::MD5.hexdigest("web1:x").hex).rand(limit)`.
    #[test]
    fn the_numbers_are_those_of_ruby() {
        let numbers = [1, 60, 5_000_000_000].map(|limit| below(limit, "web1:x"));
        assert_eq!(numbers, [0, 3, 4642229225]);
    }
}
