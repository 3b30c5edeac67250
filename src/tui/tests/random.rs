//! Random keys, clicks, sizes and edits, with the workers answering late and out of turn.
//!
//! `WHOWINS_FUZZ_SECONDS=600 cargo test --lib tui::tests::random` goes on with new seeds for so long.
//! A failure names its seed; add that to `SEEDS` to repeat it.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossterm::event::{Event as Input, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use fastrand::Rng;
use ratatui::layout::Rect;

use super::driver::{Explorer, WIDE, events, example};
use super::secrets::{CLEAR, PASSWORD, inline_vault};
use crate::fleet::Cx;
use crate::open::Project;
use crate::tui::keys::{BINDINGS, Context};
use crate::tui::look::glyphs::Glyphs;
use crate::tui::state::{Command, Watching};
use crate::tui::update::Event;
use crate::tui::work::JobKind;
use crate::value::Secrets;

const SEEDS: [u64; 3] = [0, 1, 2];
const STEPS: usize = 250;
const WORDS: &[&str] = &[
    "web",
    "db",
    "prod",
    "all",
    "*",
    ":",
    ":&",
    "!",
    "~",
    "[",
    "]",
    "(",
    ")",
    " and ",
    " not ",
    "role=",
    "G@",
    "port",
    "東京",
    "e\u{301}",
    "👩‍🔧",
    "\"",
    "\\",
    "%{",
    "{{",
    "0",
    "\u{202e}",
];
const LINES: &[&str] = &[
    "http_port: 1",
    "deep: {a: [1, {b: null}], \"x.y\": [], '': {}}",
    "\"k\\e[2J\\a\": \"v\\e]0;title\\a\\x9b\\r\\0\"",
    "# \x1b[31m\u{9b}\u{202e}",
    "東京: \"👩‍🔧 e\u{301}\u{200b}\"",
    "text: |\n  one\n\n  \ttwo",
    "loop: '{{ loop }} %{lookup(\"loop\")}'",
    "  : [",
    "[web:children]",
    "node\u{1b}[1m東",
];

#[test]
fn nothing_breaks() {
    for seed in SEEDS {
        play(seed);
    }
    let seconds =
        std::env::var("WHOWINS_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    let mut played = SEEDS.len();
    while Instant::now() < end {
        play(fastrand::u64(..));
        played += 1;
    }
    println!("{played} rounds of {STEPS} steps");
}

fn play(seed: u64) {
    if let Err(panic) = std::panic::catch_unwind(|| Round::new(seed).play()) {
        eprintln!("the seed was {seed}");
        std::panic::resume_unwind(panic);
    }
}

struct Round {
    dice: Rng,
    it: Explorer,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Round {
    fn new(seed: u64) -> Self {
        let names: Vec<_> = crate::systems::SYSTEMS.iter().map(|system| system.name()).collect();
        let mut files = example(names[seed as usize % names.len()]);
        let is_vaulted = files.iter().any(|(path, _)| path.ends_with("group_vars/all.yml"));
        if is_vaulted {
            files.push(("inventory/group_vars/web/pin.yml".into(), inline_vault().into()));
        }
        let mut it = Explorer::of_files(&files);
        if is_vaulted {
            it.press("s").choose("Vault password").press(&format!("'{PASSWORD}' Enter Esc"));
        }
        it.glyphs = if seed.is_multiple_of(5) { Glyphs::Ascii } else { Glyphs::Unicode };
        Self { dice: Rng::with_seed(seed), it, files }
    }

    fn play(mut self) {
        for _ in 0..STEPS {
            let copies = self.it.clipboard.len();
            self.act();
            self.work();
            let screen = self.it.screen();
            let copied = self.it.clipboard[copies..].concat();
            for text in [&screen, &copied] {
                assert!(
                    !text.contains(|letter: char| letter.is_control() && letter != '\n'),
                    "{text:?}"
                );
                assert!(!text.contains('\u{202e}'), "{text:?}");
                assert!(
                    self.it.state.secrets == Secrets::Revealed || !text.contains(CLEAR),
                    "{text}"
                );
            }
        }
        self.equals_a_fresh_load();
    }

    fn act(&mut self) {
        let Self { dice, it, .. } = self;
        let context = it.state.context();
        let planned = match dice.u8(..100) {
            0..5 => return self.edit(),
            5..8 => {
                let (widest, tallest) = [(12, 8), (70, 20), (130, 36), (220, 60)][dice.usize(..4)];
                vec![Event::Resized(Rect::new(
                    0,
                    0,
                    dice.u16(widest / 2 - 6..widest),
                    dice.u16(..tallest),
                ))]
            }
            8..16 => {
                let kinds = [
                    MouseEventKind::Down(MouseButton::Left),
                    MouseEventKind::ScrollUp,
                    MouseEventKind::ScrollDown,
                ];
                let column = dice.u16(..=it.state.area.width);
                let row = dice.u16(..=it.state.area.height);
                let kind = kinds[dice.usize(..5).saturating_sub(2)];
                vec![Event::Input(Input::Mouse(MouseEvent {
                    kind,
                    column,
                    row,
                    modifiers: KeyModifiers::NONE,
                }))]
            }
            16 => vec![Event::Input(Input::Paste(LINES[dice.usize(..LINES.len())].to_owned()))],
            17 => {
                it.wait();
                Vec::new()
            }
            18..50 if context == Context::Typing => {
                events(&format!("'{}'", WORDS[dice.usize(..WORDS.len())]))
            }
            50..60 if context == Context::Typing => {
                events(["Backspace", "←", "^W", "^U", "^A"][dice.usize(..5)])
            }
            18..40 => events(["↓", "↓", "→", "Enter", "Tab"][dice.usize(..5)]),
            _ => {
                let keys: Vec<_> =
                    BINDINGS.iter().filter(|binding| binding.context == context).collect();
                events(keys[dice.usize(..keys.len())].keys.split(' ').next().unwrap())
            }
        };
        for event in planned {
            it.send(event);
            // Consent is never given here: an example may name a program or a server.
            let grants = |command: &Command| matches!(command, Command::Set(setting, Some(_)) if setting.option.starts_with("allow-"));
            it.state.dialogs.retain(|dialog| !dialog.rows.iter().any(|row| grants(&row.command)));
        }
    }

    fn edit(&mut self) {
        let Self { dice, it, files } = self;
        let (path, original) = &files[dice.usize(..files.len())];
        let mut lines: Vec<_> = fs::read_to_string(it.path(path))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect();
        let at = dice.usize(..=lines.len());
        match dice.u8(..10) {
            0..4 => lines.insert(at, LINES[dice.usize(..LINES.len())].to_owned()),
            4..6 => lines.extend(LINES[..dice.usize(..7)].iter().map(|line| (*line).to_owned())),
            6 | 7 => {
                lines.drain(at.saturating_sub(1)..at);
            }
            _ => lines = String::from_utf8_lossy(original).lines().map(String::from).collect(),
        }
        fs::write(it.path(path), lines.join("\n") + "\n").unwrap();
        if dice.u8(..10) == 0 {
            fs::remove_file(it.path(path)).unwrap();
        }
        it.send(Event::DiskMayHaveChanged(Watching::Live));
    }

    /// Each kind of work answers in order, but the kinds overtake each other, and a job that was
    /// cancelled may have started already.
    fn work(&mut self) {
        let Self { dice, it, .. } = self;
        if dice.bool() {
            it.settle();
        }
        while !it.jobs.is_empty() && dice.bool() {
            let kind: JobKind = it.jobs[dice.usize(..it.jobs.len())].id.kind;
            let oldest = it.jobs.iter().position(|job| job.id.kind == kind).unwrap();
            let job = it.jobs.remove(oldest).unwrap();
            it.run(job);
        }
    }

    /// Once every file is as it was, what shows is what a new process would find.
    fn equals_a_fresh_load(mut self) {
        for (path, original) in &self.files {
            fs::write(self.it.path(path), original).unwrap();
        }
        self.it.send(Event::DiskMayHaveChanged(Watching::Live));
        let state = &self.it.resize(WIDE).state;
        let project = &state.session.project;
        let Some(shown) = state.variables.open_node.clone() else { return };
        let mut chosen = project.chosen.clone();
        for (name, value) in shown.viewpoint.iter().flat_map(|viewpoint| &viewpoint.options) {
            chosen.set(name, vec![value.clone()]);
        }
        let fresh = Project::at(project.files.root(), chosen).unwrap().open(&mut Cx::default());
        let Ok(fresh) = fresh else { return };
        let Ok(data) = fresh
            .fleet
            .nodes()
            .require(&shown.name)
            .and_then(|node| fresh.fleet.resolve(node, &mut Cx::default()))
        else {
            return;
        };
        assert!(
            state.session.fault.is_none() && shown.data.as_ref() == Ok(&data),
            "{}",
            self.it.screen()
        );
    }
}
