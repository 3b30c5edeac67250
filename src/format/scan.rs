//! Finding certain bytes in a text, eight bytes at a step. Names and values are short, and the
//! compiler's own loops take many bytes at a step only in long texts.
//!
//! With a plain loop in its place, `get` on an Ansible inventory of 10,000 hosts takes 1.26 times
//! as many instructions, and 1.12 times as long.

/// A word in which each byte is 1. Multiplying by it repeats a byte eight times.
const ONES: u64 = u64::from_le_bytes([1; 8]);

/// The bytes at which a search stops: the control characters below the space, and those that the
/// fields add. It is quick only as a constant.
pub struct Stops<const N: usize> {
    pub bytes: [u8; N],
    /// Whether to stop at DEL, and at all that is no ASCII.
    pub with_high: bool,
}

impl<const N: usize> Stops<N> {
    /// The length of the text before the first of these bytes.
    #[inline(always)]
    pub fn until(&self, text: &str) -> usize {
        let (words, rest) = text.as_bytes().as_chunks();
        for (index, word) in words.iter().enumerate() {
            if let Some(at) = self.first(u64::from_le_bytes(*word)) {
                return index * 8 + at;
            }
        }
        // Zeros fill the last word, and stop the search where the text ends.
        let last = rest.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte));
        words.len() * 8 + self.first(last).unwrap_or(rest.len())
    }

    #[inline(always)]
    pub fn are_in(&self, text: &str) -> bool {
        self.until(text) < text.len()
    }

    /// The index of the first of a word's bytes that is a stop.
    #[inline(always)]
    fn first(&self, word: u64) -> Option<usize> {
        // Each test sets the top bit of the bytes that pass it. A borrow or a carry may set that of
        // a later byte wrongly, but never that of an earlier one.
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let mut marks = below(word, b' ');
        if self.with_high {
            marks |= word | word.wrapping_add(ONES);
        }
        for byte in self.bytes {
            marks |= below(word ^ (ONES * u64::from(byte)), 1);
        }
        marks &= ONES << 7;
        (marks != 0).then(|| marks.trailing_zeros() as usize / 8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eight_bytes_at_a_step_find_what_one_does() {
        let mut dice = fastrand::Rng::with_seed(1);
        let rare = [
            '\0',
            '\x1f',
            ' ',
            '!',
            '"',
            '#',
            '[',
            '\\',
            ']',
            '~',
            '\x7f',
            '\u{80}',
            'ÿ',
            '¢',
            '\u{10ffff}',
        ];
        for _ in 0..20_000 {
            let length = dice.usize(..30);
            let text: String =
                (0..length).map(|_| *rare.get(dice.usize(..100)).unwrap_or(&'a')).collect();
            let stops = Stops { bytes: *b"\"\\", with_high: dice.bool() };
            let expected =
                text.find(|it| matches!(it, ..' ' | '"' | '\\') || (stops.with_high && it > '~'));
            assert_eq!(stops.until(&text), expected.unwrap_or(text.len()), "{text:?}");
        }
    }
}
