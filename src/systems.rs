//! The systems that whowins knows. A new one costs a folder and a line here.

use crate::fleet::System;

pub static SYSTEMS: &[&dyn System] =
    &[&crate::ansible::Ansible, &crate::puppet::Puppet, &crate::salt::Salt];
