//! The explorer without a terminal, threads or a clock: a test plays the host, on a real directory.

use std::collections::VecDeque;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossterm::event::{
    Event as Input, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::fleet::Options;
use crate::open::Project;
use crate::project::Snapshot;
use crate::tui::draw::{Picture, draw};
use crate::tui::keys::NAMED;
use crate::tui::look::Theme;
use crate::tui::look::glyphs::Glyphs;
use crate::tui::look::theme::ColourDepth;
use crate::tui::state::dialog::DialogRow;
use crate::tui::state::{Mouse, State, Watching};
use crate::tui::update::{Effect, Event, update};
use crate::tui::work::Job;
use crate::value::Secrets;

const PROJECT: &str = "shop";
pub const WIDE: (u16, u16) = (120, 32);
pub const NARROW: (u16, u16) = (80, 24);

/// Three hosts, and a port that each group sets anew.
pub const SHOP: &[(&str, &str)] = &[
    ("hosts.ini", "[web]\nweb1\nweb2\n[db]\ndb1\n[prod]\nweb1\ndb1\n"),
    ("group_vars/all.yml", "port: 80\nzone: a\n"),
    ("group_vars/web.yml", "port: 8080\nnginx:\n  workers: 4\n  modules:\n  - gzip\n"),
    ("group_vars/db.yml", "port: 5432\n"),
];

pub struct Explorer {
    pub state: State,
    pub theme: Theme,
    pub glyphs: Glyphs,
    /// Asked and not yet run, oldest first.
    pub jobs: VecDeque<Job>,
    pub clipboard: Vec<String>,
    /// The places that were handed to the editor.
    pub edited: Vec<String>,
    now: Instant,
    directory: tempfile::TempDir,
}

impl Explorer {
    /// On a copy of a folder of `examples/`.
    pub fn of_example(name: &str) -> Self {
        Self::of_files(&example(name))
    }

    pub fn of_files(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().join(PROJECT);
        for (path, contents) in files {
            write(&root.join(path), contents.as_ref());
        }
        let project = Project::at(&root, Options::default()).unwrap().entered();
        let now = Instant::now();
        let mut explorer = Self {
            state: State::new(project, Watching::Live, Mouse::On, Secrets::Masked, now),
            theme: theme("dark"),
            glyphs: Glyphs::Unicode,
            jobs: VecDeque::new(),
            clipboard: Vec::new(),
            edited: Vec::new(),
            now,
            directory,
        };
        explorer.send(Event::Start);
        explorer.resize(WIDE);
        explorer
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(PROJECT).join(path)
    }

    /// The work that the event asks for is left waiting.
    pub fn send(&mut self, event: Event) {
        for effect in update(&mut self.state, event, self.now) {
            match effect {
                Effect::Work(job) => self.jobs.push_back(job),
                Effect::Copy(text) => self.clipboard.push(text),
                Effect::Edit(origin) => self.edited.push(origin.to_string()),
                _ => {}
            }
        }
    }

    pub fn run(&mut self, job: Job) {
        let job_id = job.id;
        let answer = job.run();
        self.send(Event::Answered(job_id, answer));
    }

    /// Does all the work that is waiting, and all that follows from it.
    pub fn settle(&mut self) -> &mut Self {
        for _ in 0..1000 {
            match self.jobs.pop_front() {
                Some(job) if job.progress.is_cancelled.load(Relaxed) => {}
                Some(job) => self.run(job),
                None => return self,
            }
        }
        panic!("the explorer never comes to rest:\n{}", self.screen());
    }

    /// Lets a second pass.
    pub fn wait(&mut self) -> &mut Self {
        self.now += Duration::from_secs(1);
        self.send(Event::Tick);
        self
    }

    pub fn resize(&mut self, (width, height): (u16, u16)) -> &mut Self {
        self.send(Event::Resized(Rect::new(0, 0, width, height)));
        self.settle()
    }

    /// `keys` are spelled as in the table of keys; a word in quotes is typed: `p 'web:&prod' Enter`.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for event in events(keys) {
            self.send(event);
            self.settle();
        }
        self
    }

    /// Like `press`, but the work that the keys ask for is left waiting.
    pub fn type_ahead(&mut self, keys: &str) {
        for event in events(keys) {
            self.send(event);
        }
    }

    /// Takes the first row of the dialog that has a cell which starts with this text.
    #[track_caller]
    pub fn choose(&mut self, text: &str) -> &mut Self {
        let dialog = self.state.dialogs.last().unwrap();
        let is_it =
            |row: &DialogRow| row.cells.iter().any(|cell| format!("{cell} ").starts_with(text));
        let row = dialog
            .rows
            .iter()
            .position(is_it)
            .unwrap_or_else(|| panic!("{text}\n{}", self.screen()));
        self.press(&format!("{}{}Enter", "↑ ".repeat(dialog.cursor.at), "↓ ".repeat(row)))
    }

    /// Clicks on the first place at which the screen has this text.
    pub fn click(&mut self, text: &str) -> &mut Self {
        self.point(MouseEventKind::Down(MouseButton::Left), text)
    }

    pub fn point(&mut self, kind: MouseEventKind, text: &str) -> &mut Self {
        let screen = self.screen();
        let place = |(row, line): (usize, &str)| {
            Some((line[..line.find(text)?].width() as u16, row as u16))
        };
        let (column, row) = screen
            .lines()
            .enumerate()
            .find_map(place)
            .unwrap_or_else(|| panic!("{text}\n{screen}"));
        self.send(Event::Input(Input::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        })));
        self.settle()
    }

    pub fn save(&mut self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &mut Self {
        write(&self.path(path), contents.as_ref());
        self.send(Event::DiskMayHaveChanged(Watching::Live));
        self.settle()
    }

    pub fn add_script(&mut self, path: &str, text: &str) -> &mut Self {
        write(&self.path(path), text.as_bytes());
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self.save(path, text)
    }

    /// Saves the file with one text in it replaced.
    pub fn replace(&mut self, path: &str, old: &str, new: &str) -> &mut Self {
        let text = fs::read_to_string(self.path(path)).unwrap();
        assert!(text.contains(old), "{path} lacks {old}");
        self.save(path, text.replacen(old, new, 1))
    }

    pub fn picture(&self) -> Picture {
        draw(&self.state, &self.theme, self.glyphs)
    }

    pub fn screen(&self) -> String {
        text(&self.picture().cells)
    }

    /// One line of the screen must have all these texts, in this order.
    #[track_caller]
    pub fn shows(&mut self, texts: &[&str]) -> &mut Self {
        let screen = self.screen();
        let has_all = |line| {
            texts.iter().try_fold(line, |rest: &str, text| Some(rest.split_once(text)?.1)).is_some()
        };
        assert!(screen.lines().any(has_all), "no line has {texts:?}:\n{screen}");
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(text), "{text} shows:\n{screen}");
        self
    }
}

pub fn theme(name: &str) -> Theme {
    Theme::load(name, &Snapshot::of_directory(Path::new("/nowhere")), ColourDepth::True).unwrap()
}

/// The paths and contents of an example's files, sorted.
pub fn example(name: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name);
    let mut waiting = vec![top.clone()];
    let mut files = Vec::new();
    while let Some(path) = waiting.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => waiting.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                files.push((path.strip_prefix(&top).unwrap().to_owned(), fs::read(&path).unwrap()));
            }
        }
    }
    files.sort();
    files
}

/// See `Explorer::press`.
pub fn events(keys: &str) -> Vec<Event> {
    let key = |name: &str| match (
        NAMED.iter().find(|(_, known)| *known == name),
        &name.chars().collect::<Vec<_>>()[..],
    ) {
        (Some((code, _)), _) => KeyEvent::from(*code),
        (None, ['^', letter]) => {
            KeyEvent::new(KeyCode::Char(letter.to_ascii_lowercase()), KeyModifiers::CONTROL)
        }
        (None, [letter]) => KeyEvent::from(KeyCode::Char(*letter)),
        _ => panic!("there is no key {name}"),
    };
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => part.split_whitespace().map(key).collect::<Vec<_>>(),
        _ => part.chars().map(|letter| KeyCode::Char(letter).into()).collect(),
    };
    keys.split('\'').enumerate().flat_map(part).map(|key| Event::Input(Input::Key(key))).collect()
}

fn text(cells: &Buffer) -> String {
    let line = |row: u16| {
        let mut line = String::new();
        let mut column = 0;
        while let Some(cell) = cells.cell((column, row)) {
            line.push_str(cell.symbol());
            column += cell.symbol().width().max(1) as u16;
        }
        format!("{}\n", line.trim_end())
    };
    (0..cells.area.height).map(line).collect()
}

fn write(path: &Path, contents: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}
