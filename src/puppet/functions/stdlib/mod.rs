//! The common functions of puppetlabs-stdlib, as in version 8.5, and those that version 9 adds.

mod checks;
mod collections;
mod namespaced;
mod resources;
mod text;

use super::Function;

pub const TABLES: [&[Function]; 5] =
    [checks::ALL, collections::ALL, namespaced::ALL, resources::ALL, text::ALL];

/// Its other functions, which are unknown and not missing when only the Puppetfile names stdlib.
const IN_RUBY: &str = "convert_base dig44 enclose_ipv6 fqdn_uuid glob has_interface_with \
    has_ip_address has_ip_network is_email_address is_mac_address load_module_metadata loadjson \
    loadyaml parsehocon parsepson private pry pw_hash shell_split shuffle str2saltedpbkdf2 \
    str2saltedsha512 time to_toml try_get_value type3x validate_augeas validate_cmd \
    validate_domain_name validate_email_address validate_x509_rsa_key_pair";

pub fn is_in_stdlib(name: &str) -> bool {
    name.starts_with("stdlib::") || IN_RUBY.split(' ').any(|known| known == name)
}
