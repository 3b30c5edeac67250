//! Ansible, beyond what a case file can say.

mod consent;
mod detection;
mod limits;
mod saved;
pub mod secrets;
mod templates;
