//! Cutting long values short without cutting away what tells them apart.

use std::collections::HashMap;

/// So many characters are kept before the first one that differs.
const LEAD: usize = 12;

/// The texts, each cut to about `width` characters. No two different ones come out the same.
pub fn abridge_distinctly(texts: &[String], width: usize) -> Vec<String> {
    let letters: Vec<Vec<char>> = texts.iter().map(|text| text.chars().collect()).collect();
    let mut sorted: Vec<&Vec<char>> = letters.iter().collect();
    sorted.sort_unstable();
    sorted.dedup();
    let mut results: Vec<String> = Vec::new();
    let mut first_cut_to: HashMap<String, usize> = HashMap::new();
    for (index, own) in letters.iter().enumerate() {
        let mut result = cut_around(own, shared_start(own, &sorted), width);
        // Three texts can differ at two places, with the same words around both.
        if texts[*first_cut_to.entry(result.clone()).or_insert(index)] != texts[index] {
            result = format!("{result} ({})", index + 1);
        }
        results.push(result);
    }
    results
}

/// The longest start that `own` shares with any other of the `sorted` texts, which include it.
fn shared_start(own: &[char], sorted: &[&Vec<char>]) -> usize {
    // In sorted order, the text that shares the longest start with another is next to it.
    let position = sorted.partition_point(|other| other.as_slice() < own);
    let neighbours =
        [position.checked_sub(1), Some(position + 1)].into_iter().filter_map(|at| sorted.get(at?));
    let shared_with =
        |other: &&Vec<char>| own.iter().zip(*other).take_while(|(a, b)| a == b).count();
    neighbours.map(shared_with).max().unwrap_or(0)
}

/// Cuts the end of a text, and also its middle if that keeps `first_difference` in sight.
fn cut_around(letters: &[char], first_difference: usize, width: usize) -> String {
    if first_difference + LEAD < width || letters.len() <= width {
        return cut(letters, width);
    }
    let head = width / 4;
    let from = first_difference.saturating_sub(LEAD).max(head);
    format!("{}…{}", String::from_iter(&letters[..head]), cut(&letters[from..], width - head - 1))
}

fn cut(letters: &[char], width: usize) -> String {
    if letters.len() <= width {
        String::from_iter(letters)
    } else {
        String::from_iter(&letters[..width - 1]) + "…"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_texts_stay_different_and_short() {
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text = |dice: &mut fastrand::Rng| {
                let mut letters = vec!['a'; dice.usize(0..120)];
                letters.insert(dice.usize(0..=letters.len()), 'é');
                String::from_iter(letters)
            };
            let texts: Vec<String> = (0..4).map(|_| text(&mut dice)).collect();
            let cuts = abridge_distinctly(&texts, 40);
            for (one, other) in (0..4).flat_map(|one| (0..one).map(move |other| (one, other))) {
                assert!(texts[one] == texts[other] || cuts[one] != cuts[other], "{texts:?}");
            }
            assert!(cuts.iter().all(|cut| cut.chars().count() <= 44), "{cuts:?}");
        }
    }
}
