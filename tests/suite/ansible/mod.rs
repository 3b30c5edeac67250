//! Ansible, beyond what a case file can say.

mod templates;
