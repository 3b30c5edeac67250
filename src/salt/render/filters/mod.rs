//! The filters and tests that Salt adds to Jinja's, or puts in their place.

mod addresses;
mod collections;
mod serializers;
mod text;

pub use collections::at_path;
pub use serializers::{entry_quoting, loaded};

use crate::jinja::stdlib::re::Pattern;
use crate::jinja::{Args, Object, Result};

type Filter = fn(&Object, &Args) -> Result<Object>;

/// Salt has these filters, but they need its machine, the clock or chance, or are rare in a pillar.
const UNSUPPORTED: &str = "check_whitelist_blacklist combinations combinations_with_replacement \
    compare_dicts compare_lists compress date_format dns_check file_hashsum filter_by_networks \
    from_entries gen_mac get_uid hmac hmac_compute http_query human_to_bytes is_bin_file is_empty \
    is_text_file json_decode_dict json_decode_list json_encode_dict json_encode_list json_query \
    list_files mac_str_to_bytes mysql_to_dict network_hosts network_size permutations \
    product python rand_str random_hash random_sample random_shuffle random_str strftime to_bytes \
    to_camelcase to_snake_case which xml zip_longest";

pub fn is_unsupported(name: &str) -> bool {
    UNSUPPORTED.split(' ').any(|unsupported| unsupported == name)
}

pub fn filter(name: &str) -> Option<Filter> {
    serializers::filter(name)
        .or_else(|| text::filter(name))
        .or_else(|| collections::filter(name))
        .or_else(|| addresses::filter(name))
}

pub fn test(name: &str, subject: &Object, args: &Args) -> Option<Result<bool>> {
    match name {
        "list" => Some(collections::is_list(subject)),
        "match" => Some(
            text::match_groups(subject, args, Pattern::match_start)
                .and_then(|groups| groups.is_true()),
        ),
        _ => None,
    }
}
