//! `whowins lsp`: through a real Neovim, and by the bare protocol for what no editor sends.

mod client;
mod edits;
mod neovim;
mod picture;
mod places;
mod projects;
mod protocol;
mod table;
