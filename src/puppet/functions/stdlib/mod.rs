//! The common functions of puppetlabs-stdlib, as in version 8.5.

mod checks;
mod collections;
mod resources;
mod text;

use super::Function;

pub const TABLES: [&[Function]; 4] = [checks::ALL, collections::ALL, resources::ALL, text::ALL];

/// Its other functions, which are unknown and not missing when only the Puppetfile names stdlib.
const IN_RUBY: &str = "batch_escape convert_base dig44 enclose_ipv6 fqdn_rand_string fqdn_uuid glob has_interface_with \
    has_ip_address has_ip_network is_email_address is_mac_address load_module_metadata loadjson loadyaml parsehocon \
    parsepson parseyaml powershell_escape private pry pw_hash seeded_rand_string shell_split shuffle str2saltedpbkdf2 \
    str2saltedsha512 time to_python to_ruby to_toml to_yaml try_get_value type3x validate_augeas validate_cmd \
    validate_domain_name validate_email_address validate_x509_rsa_key_pair";

pub fn is_in_stdlib(name: &str) -> bool {
    name.starts_with("stdlib::") || IN_RUBY.split(' ').any(|known| known == name)
}
