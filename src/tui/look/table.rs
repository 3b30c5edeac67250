//! Rows of cells in columns. A row with a single cell spans them all.

use super::{Line, Role};

const GAP: usize = 2;

/// The width that each column would like.
pub fn natural_widths<'a>(rows: impl IntoIterator<Item = &'a [Line]>) -> Vec<usize> {
    let mut widths = Vec::new();
    for cells in rows.into_iter().filter(|cells| cells.len() > 1) {
        widths.resize(widths.len().max(cells.len()), 0);
        for (width, cell) in widths.iter_mut().zip(cells) {
            *width = cell.width().max(*width);
        }
    }
    widths
}

/// The widths of the columns within `width`. The widest give way until all fit.
pub fn fitted(natural: &[usize], width: usize) -> Vec<usize> {
    let room = width.saturating_sub(GAP * natural.len().saturating_sub(1));
    let fits = |cap: &usize| natural.iter().map(|width| width.min(cap)).sum::<usize>() <= room;
    let cap = (0..=room).rev().find(fits).unwrap_or(0);
    natural.iter().map(|width| cap.min(*width)).collect()
}

/// The cells as one line. Text that is too wide takes the room of an empty cell before it.
pub fn row(cells: &[Line], widths: &[usize]) -> Line {
    if let [only] = cells {
        return only.clone();
    }
    let is_path = |cell: &Line| cell.pieces().any(|(_, role)| role == Role::Source);
    let mut columns: Vec<(&Line, usize)> = Vec::new();
    for (cell, width) in cells.iter().zip(widths) {
        let lent = columns
            .pop_if(|(before, _)| before.is_empty() && cell.width() > *width && !is_path(cell));
        columns.push((cell, width + lent.map_or(0, |(_, room)| room + GAP)));
    }
    let fit = |(cell, width): (&Line, usize)| {
        let cell = if is_path(cell) { cell.clone().cut_path(width) } else { cell.clone() };
        cell.fit(width)
    };
    Line::joined(columns.into_iter().map(fit), &Line::default().gap(GAP))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cell_that_needs_it_takes_an_empty_neighbours_room() {
        let shown = |text| row(&["", text, "z"].map(Line::plain), &[3, 4, 1]).to_string();
        assert_eq!([shown("abcd"), shown("abcdefgh")], ["     abcd  z", "abcdefgh   z"]);
    }
}
