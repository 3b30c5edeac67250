//! Rows of cells in columns. A row with a single cell spans them all.

use super::{Line, Role};

const GAP: usize = 2;

/// The width that each column would like.
pub fn natural_widths<'a>(rows: impl IntoIterator<Item = &'a [Line]>) -> Vec<usize> {
    let mut widths = Vec::new();
    for cells in rows.into_iter().filter(|cells| cells.len() > 1) {
        widths.resize(widths.len().max(cells.len()), 0);
        widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.width().max(*width));
    }
    widths
}

/// The widest columns give way until all fit.
pub fn fitted(natural: &[usize], width: usize) -> Vec<usize> {
    let room = width.saturating_sub(GAP * natural.len().saturating_sub(1));
    let fits = |cap: &usize| natural.iter().map(|width| width.min(cap)).sum::<usize>() <= room;
    let cap = (0..=room).rev().find(fits).unwrap_or(0);
    natural.iter().map(|width| cap.min(*width)).collect()
}

pub fn row(cells: &[Line], widths: &[usize]) -> Line {
    if let [only] = cells {
        return only.clone();
    }
    let fit = |(cell, width): (&Line, &usize)| {
        let is_path = cell.pieces().any(|(_, role)| role == Role::Source);
        if is_path { cell.clone().cut_path(*width) } else { cell.clone() }.fit(*width)
    };
    Line::joined(cells.iter().zip(widths).map(fit), &Line::default().gap(GAP))
}
