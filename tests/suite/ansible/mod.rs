//! Ansible, beyond what a case file can say.

mod circles;
mod consent;
mod detection;
mod limits;
mod saved;
pub mod secrets;
mod templates;
