//! The rules that all systems share.

mod near_miss;
mod overrides;
mod shapes;
mod unused;
mod written;

pub use overrides::REDUNDANT_OVERRIDE;
pub use written::as_written;

use super::Subject;
use crate::fleet::check::{Audit, DUPLICATE_KEY, LOAD_ERROR, Rule};

pub static SHARED: &[&Rule] = &[
    &LOAD_ERROR,
    &overrides::DEAD_OVERRIDE,
    &REDUNDANT_OVERRIDE,
    &shapes::HASH_REPLACED,
    &shapes::TYPE_CHANGE,
    &DUPLICATE_KEY,
    &written::YAML_BOOLEAN,
    &written::YAML_NUMBER,
    &written::PLAINTEXT_SECRET,
    &near_miss::NEAR_MISS_KEY,
    &unused::UNUSED_KEY,
];

pub fn across_files(subject: &Subject, audit: &mut Audit) {
    overrides::run(subject, audit);
    shapes::run(subject.checks, audit);
    near_miss::run(subject, audit);
    unused::run(subject, audit);
}
