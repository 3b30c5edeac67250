//! The functions that are written for Puppet 3, which knew neither `undef` nor regular expressions
//! as values. Puppet hands them strings in their place.

use std::borrow::Cow;

use super::Args;
use crate::puppet::data::Val;

const NAMES: &str = "any2array any2bool base64 basename bool2num bool2str clamp concat count \
    deep_merge defined_with_params delete delete_at delete_regex delete_undef_values \
    delete_values difference digest dirname dos2unix ensure_resource ensure_resources \
    fqdn_rand_string fqdn_rotate get_module_path getparam grep has_key hash intersection \
    is_domain_name is_function_available is_hash is_integer join_keys_to_values md5 member \
    num2bool parsejson parseyaml pick pick_default prefix range regexpescape reject reverse \
    seeded_rand sha1 sha256 shell_join sprintf squeeze str2bool suffix swapcase to_bytes union \
    unix2dos uriescape values_at zip";

/// The arguments as the function that they are for gets them.
pub fn converted<'a, 'b>(args: &'b Args<'a>) -> Cow<'b, Args<'a>> {
    let is_new = |value: &Val| matches!(value, Val::Undef | Val::Regex(_));
    if !args.values.iter().any(is_new) || !NAMES.split(' ').any(|name| args.name == name) {
        return Cow::Borrowed(args);
    }
    let mut args = args.clone();
    for value in args.values.iter_mut().filter(|value| is_new(value)) {
        *value = Val::text(value.to_string());
    }
    Cow::Owned(args)
}
