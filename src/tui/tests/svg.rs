//! Screens as SVG. Each run of text is placed at its column, and borders are drawn as lines, so that
//! they are straight and unbroken in any font. The test of the editor's picture shares this file.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Position;
use ratatui::style::{Color, Modifier};

const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 19;
const BASELINE: usize = 14;
const MARGIN: usize = 12;
const TITLE_HEIGHT: usize = 34;
const FONTS: &str = "ui-monospace,'SF Mono',Menlo,'DejaVu Sans Mono',Consolas,monospace";

/// Each border glyph's strokes, from the middle of its cell.
const STROKES: &[(&str, &str)] = &[
    ("│┃", "m0-9.5v19"),
    ("╭", "m0 9.5v-5q0-4.5 4.5-4.5"),
    ("╮", "m0 9.5v-5q0-4.5-4.5-4.5"),
    ("╰", "m0-9.5v5q0 4.5 4.5 4.5"),
    ("╯", "m0-9.5v5q0 4.5-4.5 4.5"),
    ("┏", "m0 9.5v-9.5h4.5"),
    ("┓", "m0 9.5v-9.5h-4.5"),
    ("┗", "m0-9.5v9.5h4.5"),
    ("┛", "m0-9.5v9.5h-4.5"),
    ("├", "m0-9.5v19m0-9.5h4.5"),
    ("┬", "m-4.5 0h9m-4.5 0v9.5"),
    ("┴", "m-4.5 0h9m-4.5 0v-9.5"),
    ("┼", "m-4.5 0h9m-4.5-9.5v19"),
];

pub struct Frame {
    pub cells: Buffer,
    pub caret: Option<Position>,
    /// In the window's title.
    pub caption: String,
    pub milliseconds: usize,
}

/// Several frames play in a loop, and a viewer that cannot play them shows the last.
pub fn of(frames: &[Frame]) -> String {
    let cells = &frames[0].cells;
    let columns = usize::from(cells.area.width);
    let rows = usize::from(cells.area.height);
    let width = columns * CELL_WIDTH + 2 * MARGIN;
    let height = rows * CELL_HEIGHT + MARGIN + TITLE_HEIGHT;
    let (ink, paper) = colours(cells.content.last().unwrap());
    let title = |frame: &Frame| {
        let x = columns * CELL_WIDTH / 2;
        let caption = escaped(&frame.caption);
        format!(
            r#"<text x="{x}" y="-15" text-anchor="middle" font-size="13" fill="{ink}" opacity=".7">{caption}</text>"#
        )
    };
    let rows: String = (0..rows).map(|y| played(frames, |frame| row(frame, y, &paper))).collect();
    let title = played(frames, title);
    let rule = TITLE_HEIGHT - 6;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="{FONTS}" font-size="15">
<rect width="{width}" height="{height}" rx="8" fill="{paper}"/>
<g fill="none" stroke="{ink}" opacity=".18"><rect x=".5" y=".5" width="{}" height="{}" rx="8"/><path d="M1 {rule}.5H{}"/></g>
<g transform="translate({MARGIN} {TITLE_HEIGHT})">
{title}{rows}</g>
</svg>
"#,
        width - 1,
        height - 1,
        width - 1,
    )
}

/// One part of the picture: each of its looks, for as long as it lasts.
fn played(frames: &[Frame], part: impl Fn(&Frame) -> String) -> String {
    let looks: Vec<_> = frames.iter().map(|frame| (part(frame), frame.milliseconds)).collect();
    let total: usize = frames.iter().map(|frame| frame.milliseconds).sum();
    let mut end = 0;
    let spell = |same: &[(String, usize)]| {
        let start = end;
        let look = &same[0].0;
        end += same.iter().map(|(_, milliseconds)| milliseconds).sum::<usize>();
        if same.len() == frames.len() {
            return format!("{look}\n");
        }
        let [from, to] = [start, end].map(|time| time as f64 / total as f64);
        let at_rest = if end == total { "inline" } else { "none" };
        format!(
            r#"<g display="{at_rest}"><animate attributeName="display" values="none;inline;none" keyTimes="0;{from:.4};{to:.4}" calcMode="discrete" dur="{total}ms" repeatCount="indefinite"/>{look}</g>
"#
        )
    };
    looks.chunk_by(|a, b| a.0 == b.0).map(spell).collect()
}

fn row(picture: &Frame, row: usize, paper: &str) -> String {
    let columns = usize::from(picture.cells.area.width);
    let cells: Vec<_> =
        picture.cells.content[row * columns..][..columns].iter().enumerate().collect();
    let y = row * CELL_HEIGHT;
    let backgrounds = cells.chunk_by(|a, b| colours(a.1).1 == colours(b.1).1).filter_map(|run| {
        let x = run[0].0 * CELL_WIDTH;
        let width = run.len() * CELL_WIDTH;
        let colour = colours(run[0].1).1;
        (colour != paper).then(|| {
            format!(
                r#"<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{colour}"/>"#
            )
        })
    });
    let is_word = |cell: &Cell| cell.symbol().is_ascii() && cell.symbol() != " ";
    // A viewer collapses spaces, so a run holds only the single ones between its words.
    let is_text = |at: usize| {
        let is_between =
            || at > 0 && at + 1 < columns && is_word(cells[at - 1].1) && is_word(cells[at + 1].1);
        is_word(cells[at].1) || cells[at].1.symbol() == " " && is_between()
    };
    let joins = |(left, a): &(usize, &Cell), (right, b): &(usize, &Cell)| {
        let is_bar = a.symbol() == b.symbol() && "─━█".contains(a.symbol());
        a.style() == b.style() && (is_bar || is_text(*left) && is_text(*right))
    };
    let caret = picture.caret.filter(|caret| usize::from(caret.y) == row).map(|caret| {
        let x = usize::from(caret.x) * CELL_WIDTH;
        let ink = colours(cells[0].1).0;
        format!(r#"<rect x="{x}" y="{y}" width="2" height="{CELL_HEIGHT}" fill="{ink}"/>"#)
    });
    backgrounds.chain(cells.chunk_by(joins).map(|cells| run(cells, y))).chain(caret).collect()
}

fn run(cells: &[(usize, &Cell)], y: usize) -> String {
    let Some((first, cell)) = cells.iter().find(|(_, cell)| cell.symbol() != " ") else {
        return String::new();
    };
    let text: String = cells.iter().map(|(_, cell)| cell.symbol()).collect();
    let text = text.trim();
    let glyph = cell.symbol();
    let ink = colours(cell).0;
    let x = first * CELL_WIDTH;
    let width = text.chars().count() * CELL_WIDTH;
    let dim = if cell.modifier.contains(Modifier::DIM) { r#" opacity=".6""# } else { "" };
    let bar = |width: usize| {
        format!(r#"<rect x="{x}" y="{}" width="{width}" height="13" fill="{ink}"{dim}/>"#, y + 3)
    };
    let stroke = |strokes: &str| {
        let weight = if "━┃┏┓┗┛".contains(glyph) { 2.4 } else { 1.0 };
        let x = x + CELL_WIDTH / 2;
        let y = y + CELL_HEIGHT / 2;
        format!(
            r#"<path d="M{x}.5 {y}.5{strokes}" fill="none" stroke="{ink}" stroke-width="{weight}"{dim}/>"#
        )
    };
    let styles = [
        (Modifier::BOLD, r#" font-weight="bold""#),
        (Modifier::ITALIC, r#" font-style="italic""#),
        (Modifier::CROSSED_OUT, r#" text-decoration="line-through""#),
        (Modifier::UNDERLINED, r#" text-decoration="underline""#),
    ];
    let style: String = styles
        .iter()
        .filter(|(flag, _)| cell.modifier.contains(*flag))
        .map(|(_, word)| *word)
        .collect();
    let words = |place: String| {
        format!(
            r#"<text {place} y="{}" fill="{ink}"{style}{dim}>{}</text>"#,
            y + BASELINE,
            escaped(text)
        )
    };
    match (glyph, STROKES.iter().find(|(glyphs, _)| glyphs.contains(glyph))) {
        (_, Some((_, strokes))) => stroke(strokes),
        ("─" | "━", _) => stroke(&format!("m-4.5 0h{width}")),
        ("█", _) => bar(width),
        ("▌", _) => bar(CELL_WIDTH / 2),
        _ if text.is_ascii() => words(format!(r#"x="{x}" textLength="{width}""#)),
        _ => words(format!(r#"x="{}.5" text-anchor="middle""#, x + CELL_WIDTH / 2)),
    }
}

/// Ink and paper. Where a theme leaves a colour to the terminal, it is that of a usual dark one.
fn colours(cell: &Cell) -> (String, String) {
    let spelled = |colour, terminal_own| match colour {
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        Color::Red => "#f14c4c".to_owned(),
        Color::Green => "#23d18b".to_owned(),
        Color::Yellow => "#e5e510".to_owned(),
        Color::LightBlue => "#3b8eea".to_owned(),
        Color::Magenta => "#d670d6".to_owned(),
        Color::Cyan => "#29b8db".to_owned(),
        _ => String::from(terminal_own),
    };
    let ink = spelled(cell.fg, "#d4d4d4");
    let paper = spelled(cell.bg, "#1e1e1e");
    if cell.modifier.contains(Modifier::REVERSED) { (paper, ink) } else { (ink, paper) }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
