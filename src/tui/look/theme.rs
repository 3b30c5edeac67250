//! Themes map roles to styles. Drawing code names roles and never a colour.

use std::collections::BTreeMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::Snapshot;

#[derive(Clone, Debug, Default)]
pub struct Theme(BTreeMap<Role, Style>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// The whole screen; the others are laid over it.
    Text,
    Muted,
    Strong,
    Border,
    Focus,
    Accent,
    Cursor,
    /// The cursor of a pane that lacks the focus.
    RestingCursor,
    Flash,
    Key,
    String,
    Number,
    Constant,
    Source,
    Winner,
    Merged,
    Overridden,
    Changed,
    Masked,
    Unknown,
    Unmatched,
    Warning,
    Error,
}

/// How many colours the terminal has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColourDepth {
    Sixteen,
    Indexed,
    True,
}

pub const BUILT_IN: &[(&str, &str)] = &[
    ("default", include_str!("../../../themes/default.yaml")),
    ("dark", include_str!("../../../themes/dark.yaml")),
    ("light", include_str!("../../../themes/light.yaml")),
    ("high-contrast", include_str!("../../../themes/high-contrast.yaml")),
    ("mono", include_str!("../../../themes/mono.yaml")),
];

const FORMAT_VERSION: u32 = 1;
const MAX_ANCESTORS: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ThemeFile {
    #[serde(rename = "version")]
    _version: u32,
    inherits: Option<String>,
    #[serde(default)]
    palette: BTreeMap<String, String>,
    #[serde(default)]
    styles: BTreeMap<Role, String>,
}

impl Theme {
    /// Reads the built-in theme or the file of this name, for a terminal with so many colours.
    pub fn load(name: &str, files: &Snapshot, depth: ColourDepth) -> Result<Self> {
        let lineage = lineage(name, files)?;
        let palette: BTreeMap<_, _> = lineage.iter().flat_map(|(_, file)| &file.palette).collect();
        let mut theme = Self::default();
        for (name, file) in &lineage {
            for (role, words) in &file.styles {
                let style = parse_style(words, &palette).map_err(|cause| fault(name, cause))?;
                // A style that the terminal cannot show leaves the inherited one standing.
                if let Some(style) = depth.fit(style) {
                    theme.0.insert(*role, style);
                }
            }
        }
        Ok(theme)
    }

    pub fn style(&self, role: Role) -> Style {
        self.0.get(&role).copied().unwrap_or_default()
    }
}

/// The theme and those that it inherits from, oldest first.
fn lineage(name: &str, files: &Snapshot) -> Result<Vec<(String, ThemeFile)>> {
    let built_in =
        |name: &str| BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
    let mut lineage = Vec::new();
    let mut next = Some(name.to_owned());
    while let Some(name) = next {
        if lineage.len() > MAX_ANCESTORS {
            return Err(fault(
                &name,
                format!("themes inherit in a loop, or more than {MAX_ANCESTORS} deep"),
            ));
        }
        let file = match built_in(&name) {
            Some(text) => parse_file(text),
            None if files.exists(&name) => parse_file(&files.read_text(&name)?),
            None => {
                let names: Vec<_> = BUILT_IN.iter().map(|(name, _)| *name).collect();
                let help = format!("give a file, or one of {}", names.join(", "));
                return Err(Diagnostic::new(format!("there is no theme {name}")).with_help(help));
            }
        };
        let file = file.map_err(|cause| fault(&name, cause))?;
        next = file.inherits.as_ref().map(|parent| match built_in(parent) {
            Some(_) => parent.clone(),
            None => Path::new(&name).with_file_name(parent).to_string_lossy().into_owned(),
        });
        lineage.insert(0, (name, file));
    }
    Ok(lineage)
}

/// Reads a theme file. The version is read first and alone, so that each version can have its own
/// shape.
fn parse_file(text: &str) -> std::result::Result<ThemeFile, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    match serde_yaml::from_str::<Versioned>(text).map_err(|error| error.to_string())?.version {
        FORMAT_VERSION => serde_yaml::from_str(text).map_err(|error| error.to_string()),
        other => Err(format!(
            "it has format version {other}, and this whowins reads version {FORMAT_VERSION}; upgrade whowins"
        )),
    }
}

fn fault(name: &str, cause: String) -> Diagnostic {
    Diagnostic::new(format!("in the theme {name}: {cause}"))
}

/// Reads a style such as `yellow on #202020 bold`.
fn parse_style(
    words: &str,
    palette: &BTreeMap<&String, &String>,
) -> std::result::Result<Style, String> {
    let colour =
        |word: &str| match palette.get(&word.to_owned()).map_or(word, |colour| colour.as_str()) {
            "default" => Ok(Color::Reset),
            colour => {
                colour.parse().map_err(|_| format!("{colour} is neither a colour nor an attribute"))
            }
        };
    let mut style = Style::new();
    let mut words = words.split_whitespace();
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "strike" => style.add_modifier(Modifier::CROSSED_OUT),
            "on" => style.bg(colour(words.next().ok_or("a colour must follow `on`")?)?),
            _ => style.fg(colour(word)?),
        };
    }
    Ok(style)
}

impl ColourDepth {
    /// The depth that the variables `COLORTERM` and `TERM` promise.
    pub fn of(colorterm: Option<&str>, term: Option<&str>) -> Self {
        match (colorterm, term) {
            (Some("truecolor" | "24bit"), _) => Self::True,
            (_, Some(term)) if term.contains("256") || term.ends_with("direct") => Self::Indexed,
            _ => Self::Sixteen,
        }
    }

    /// The nearest style that the terminal can show, if there is one.
    fn fit(self, style: Style) -> Option<Style> {
        let mut fitted = style;
        for colour in [&mut fitted.fg, &mut fitted.bg].into_iter().flatten() {
            match (self, *colour) {
                (Self::Sixteen, Color::Rgb(..) | Color::Indexed(16..)) => return None,
                (Self::Indexed, Color::Rgb(red, green, blue)) => {
                    *colour = nearest_indexed([red, green, blue]);
                }
                _ => {}
            }
        }
        Some(fitted)
    }
}

fn nearest_indexed(wanted: [u8; 3]) -> Color {
    let distance = |index: &u8| -> u32 {
        indexed_rgb(*index)
            .into_iter()
            .zip(wanted)
            .map(|(a, b)| u32::from(a.abs_diff(b)).pow(2))
            .sum()
    };
    (16..=255).min_by_key(distance).map_or(Color::Reset, Color::Indexed)
}

/// The colours from 16 up are the same on every terminal: a cube, then a ramp of greys.
fn indexed_rgb(index: u8) -> [u8; 3] {
    match index {
        232.. => [8 + 10 * (index - 232); 3],
        _ => [36, 6, 1].map(|step| {
            [0, 95, 135, 175, 215, 255][usize::from(index.saturating_sub(16) / step % 6)]
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(name: &str, depth: ColourDepth) -> Theme {
        Theme::load(name, &Snapshot::of_directory(Path::new("/nowhere")), depth).unwrap()
    }

    fn load_files(files: &[(&str, &str)]) -> Result<Theme> {
        let directory = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(directory.path().join(name), text).unwrap();
        }
        Theme::load(files[0].0, &Snapshot::of_directory(directory.path()), ColourDepth::True)
    }

    /// The ratio that WCAG 2 defines.
    fn contrast(style: Style) -> f64 {
        let [a, b] = [style.fg, style.bg].map(|colour| {
            let channels = match colour.unwrap() {
                Color::Rgb(red, green, blue) => [red, green, blue],
                Color::Indexed(index) => indexed_rgb(index),
                other => panic!("{other} depends on the terminal"),
            };
            let linear = |part: f64| {
                if part <= 0.04045 { part / 12.92 } else { ((part + 0.055) / 1.055).powf(2.4) }
            };
            let [red, green, blue] = channels.map(|channel| linear(f64::from(channel) / 255.0));
            0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
        });
        a.max(b) / a.min(b)
    }

    #[test]
    fn every_file_in_themes_is_built_in() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/themes")).unwrap();
        for file in files {
            assert!(
                !load(
                    file.unwrap().path().file_stem().unwrap().to_str().unwrap(),
                    ColourDepth::True
                )
                .0
                .is_empty()
            );
        }
    }

    #[test]
    fn themes_with_their_own_colours_are_legible() {
        for (name, least) in [("dark", 4.5), ("light", 4.5), ("high-contrast", 7.0)] {
            for depth in [ColourDepth::True, ColourDepth::Indexed] {
                let theme = load(name, depth);
                for (role, style) in &theme.0 {
                    let plain = theme.style(Role::Text).patch(*style);
                    if *role == Role::Border {
                        assert!(
                            contrast(plain) >= 2.5,
                            "{name} at {depth:?}: borders have {}",
                            contrast(plain)
                        );
                        continue;
                    }
                    let ratio = contrast(plain)
                        .min(contrast(plain.patch(theme.style(Role::RestingCursor))));
                    assert!(ratio >= least, "{name} at {depth:?}: {role:?} has {ratio}");
                }
            }
        }
    }

    #[test]
    fn the_default_suits_any_background_and_mono_has_no_colour() {
        for style in load("default", ColourDepth::True).0.values() {
            let is_safe = !matches!(
                style.fg,
                Some(Color::White | Color::Black | Color::Gray | Color::Rgb(..))
            );
            assert!(is_safe && style.bg.is_none(), "{style:?}");
        }
        assert!(
            load("mono", ColourDepth::True)
                .0
                .values()
                .all(|style| style.fg.is_none() && style.bg.is_none())
        );
    }

    #[test]
    fn sixteen_colours_fall_back_on_what_is_inherited() {
        assert_eq!(load("light", ColourDepth::Sixteen).0, load("default", ColourDepth::True).0);
    }

    #[test]
    fn a_file_inherits_styles_and_may_recolour_them() {
        let mine = "version: 1\ninherits: base.yaml\npalette: {go: red}\nstyles: {error: blue}";
        let base = "version: 1\ninherits: mono\npalette: {go: green}\nstyles: {winner: go bold}";
        let theme = load_files(&[("mine.yaml", mine), ("base.yaml", base)]).unwrap();
        assert_eq!(theme.style(Role::Winner), Style::new().red().bold());
        assert_eq!(theme.style(Role::Error), Style::new().blue());
        assert_eq!(theme.style(Role::Cursor), Style::new().reversed());
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("version: 2\nroles: []", "format version 2"),
            ("styles: {}", "missing field `version`"),
            ("version: 1\nstyles:\n  winer: red", "line 3"),
            ("version: 1\nstyles: {winner: gren}", "gren is neither"),
            ("version: 1\ninherits: a.yaml", "in a loop"),
            ("version: 1\ninherits: drak", "no theme drak"),
        ] {
            let message = load_files(&[("a.yaml", text)]).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
