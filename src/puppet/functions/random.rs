//! Ruby's `Random.new(seed).rand(limit)`, on which the numbers of `fqdn_rand` rest.

use md5::{Digest, Md5};
use rand_mt::Mt;

/// The first number below `limit` from the generator that is seeded with the MD5 of `seed`.
pub fn below(limit: u64, seed: &str) -> u64 {
    let mut generator = seeded(u128::from_be_bytes(Md5::digest(seed).into()));
    let highest = limit.saturating_sub(1);
    let mask = u64::MAX.checked_shr(highest.leading_zeros()).unwrap_or(0);
    // Ruby's `limited_rand` draws 32 bits at a time, the upper half first if the limit needs one,
    // and starts again as soon as the number is too large.
    loop {
        let upper =
            if mask >> 32 == 0 { 0 } else { (u64::from(generator.next_u32()) << 32) & mask };
        if upper > highest {
            continue;
        }
        let number = (upper | u64::from(generator.next_u32())) & mask;
        if number <= highest {
            return number;
        }
    }
}

/// Ruby's `rand_init` takes the seed's 32-bit words, lowest first, without leading zeros.
fn seeded(seed: u128) -> Mt {
    let significant_bits = u128::BITS - seed.leading_zeros();
    let words = significant_bits.div_ceil(32).max(1);
    Mt::new_with_key((0..words).map(|word| (seed >> (32 * word)) as u32))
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
