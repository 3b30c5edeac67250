//! The README's picture: the screen of a real Neovim on the Ansible example.

#[path = "../../../src/tui/tests/svg.rs"]
mod svg;

use std::path::Path;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};

use super::neovim;
use crate::sandbox::Sandbox;
use crate::terminal::pty::Terminal;

const COLUMNS: u16 = 104;
const ROWS: u16 = 18;
const CAPTION: &str = "The values that this line gets across the fleet, and who wins";

/// Shows the template above a file of variables, and hovers once both have their hints.
const SCENE: &str = "
vim.cmd('set termguicolors background=dark number nowrap noshowmode noruler noshowcmd cmdheight=0 signcolumn=no')
vim.cmd('set statusline=\\\\ %f winborder=rounded fillchars=eob:\\\\  shortmess+=F')
vim.cmd('hi LspInlayHint guifg=#8cf8f7 gui=italic | hi StatusLine guifg=#e0e2ea guibg=#2c2e33')
vim.cmd('autocmd VimResized * resize 9')
vim.diagnostic.enable(false)
vim.cmd('edit inventory/group_vars/web.yml | split roles/nginx/templates/site.j2')
vim.cmd('set filetype=jinja | call cursor(3, 16)')
";

#[test]
fn the_picture_shows_what_the_server_answers() {
    let sandbox = Sandbox::of_example("ansible");
    let Some(program) = neovim::program(&sandbox) else { return };
    let configuration = neovim::configuration(&sandbox);
    let scene = sandbox.home.join("scene.lua");
    std::fs::write(&scene, SCENE).unwrap();
    let [configuration, scene] = [&configuration, &scene].map(|path| path.to_str().unwrap());
    let mut terminal =
        Terminal::run(&sandbox, &program, &["-i", "NONE", "-u", configuration, "-S", scene]);
    terminal.shows(&["http_port: 8080 wins on"]).resize(COLUMNS, ROWS);
    terminal.shows(&["http_port: 8080 wins on"]).shows(&["listen {{ http_port", "values"]);
    terminal.press("K").shows(&["here, on"]).shows(&["╰", "╯"]);

    let frame = svg::Frame {
        cells: cells_of(terminal.screen()),
        caret: None,
        caption: CAPTION.to_owned(),
        milliseconds: 0,
    };
    let picture = svg::of(&[frame]);
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("screenshots/editor.svg");
    if std::env::var_os("WHOWINS_UPDATE").is_some() {
        std::fs::write(&file, &picture).unwrap();
    }
    // Another release of Neovim may choose other colours, so only the words are compared.
    let kept = std::fs::read_to_string(file).unwrap();
    assert_eq!(
        letters_of(&kept),
        letters_of(&picture),
        "run `WHOWINS_UPDATE=1 cargo test picture`"
    );
}

fn cells_of(screen: &vt100::Screen) -> Buffer {
    let colour = |colour| match colour {
        vt100::Color::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
        _ => Color::Reset,
    };
    let mut cells = Buffer::empty(Rect::new(0, 0, COLUMNS, ROWS));
    for position in cells.area.positions() {
        let shown = screen.cell(position.y, position.x).unwrap();
        let cell = &mut cells[position];
        cell.set_symbol(if shown.has_contents() { shown.contents() } else { " " });
        cell.set_fg(colour(shown.fgcolor())).set_bg(colour(shown.bgcolor()));
        cell.modifier.set(Modifier::BOLD, shown.bold());
        cell.modifier.set(Modifier::ITALIC, shown.italic());
    }
    cells
}

fn letters_of(picture: &str) -> String {
    let texts = picture.split('<').filter_map(|element| Some(element.split_once('>')?.1));
    texts.flat_map(str::split_whitespace).collect()
}
