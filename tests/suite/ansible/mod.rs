//! Ansible, beyond what a case file can say.

mod consent;
mod detection;
mod limits;
mod saved;
mod secrets;
mod templates;
