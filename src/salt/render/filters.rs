//! The filters and tests that Salt adds to Jinja's, or puts in their place.

use std::net::IpAddr;

use sha1::{Digest, Sha1};

use super::data::{change_at, steps, traverse};
use crate::diagnostic;
use crate::jinja::stdlib::re::{self, Flags, Match, Pattern};
use crate::jinja::stdlib::{self, json, yaml};
use crate::jinja::{self, Args, Dict, Error, Object, Output, Param, Result, common, fail};
use crate::value::Value;

type Filter = fn(&Object, &Args) -> Result<Object>;

/// Salt has these, but they need its machine, the clock or chance, or are rare in a pillar.
const UNSUPPORTED: &str = "check_whitelist_blacklist combinations combinations_with_replacement compare_dicts \
    compare_lists compress date_format dns_check file_hashsum filter_by_networks from_entries gen_mac get_uid hmac \
    hmac_compute http_query human_to_bytes is_bin_file is_empty is_text_file json_decode_dict json_decode_list \
    json_encode_dict json_encode_list json_query list_files mac_str_to_bytes mysql_to_dict network_hosts \
    network_size path_join permutations product python rand_str random_hash random_sample random_shuffle random_str \
    strftime to_bytes to_camelcase to_snake_case which xml zip_longest";

/// What the filter `uuid` hashes its text under.
const UUID_NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;

pub fn is_unsupported(name: &str) -> bool {
    UNSUPPORTED.split(' ').any(|unsupported| unsupported == name)
}

pub fn filter(name: &str) -> Option<Filter> {
    serializer(name)
        .or_else(|| text_filter(name))
        .or_else(|| data_filter(name))
        .or_else(|| address_filter(name))
}

pub fn test(name: &str, subject: &Object, args: &Args) -> Option<Result<bool>> {
    match name {
        "list" => Some(is_list(subject)),
        "match" => {
            Some(found(subject, args, Pattern::match_start).and_then(|groups| groups.is_true()))
        }
        _ => None,
    }
}

fn serializer(name: &str) -> Option<Filter> {
    Some(match name {
        "json" => |subject, args| {
            let [sorts, indent] = args.bind(["sort_keys", "indent"])?;
            let indent = json::indentation(&indent.or(Object::None))?;
            json::dumps(
                subject,
                &json::Style {
                    sort_keys: sorts.flag(true)?,
                    indent,
                    ensure_ascii: false,
                    separators: None,
                },
            )
        },
        "tojson" => |subject, args| {
            let indent = json::indentation(&args.pick(["indent"])[0].or(Object::None))?;
            json::dumps_for_html(
                subject,
                &json::Style { indent, ..json::Style::default() }.with(args)?,
            )
        },
        "yaml" => |subject, args| to_yaml(subject, args.bind(["flow_style"])?[0], true),
        "dict_to_sls_yaml_params" => |subject, args| {
            let pairs = subject.dict()?.entries().into_iter().map(|entry| Dict::from_iter([entry]));
            to_yaml(&pairs.collect(), args.bind(["flow_style"])?[0], false)
        },
        "yaml_dquote" => |subject, _| Ok(double_quoted(&subject.text()?).into()),
        "yaml_squote" => |subject, _| Ok(single_quoted(&subject.text()?).into()),
        "yaml_encode" => |subject, _| match subject.open()? {
            Object::Str(text) => Ok(double_quoted(text).into()),
            Object::List(_) | Object::Dict(_) => fail("yaml_encode takes only a scalar"),
            _ => to_yaml(subject, Args::default().keyword("flow_style"), true),
        },
        "load_json" => {
            |subject, _| loaded(subject, Output::read_json).map(|document| Object::from(&document))
        }
        "load_text" => |subject, _| Ok(subject.clone()),
        _ => return None,
    })
}

/// The data in a text. It is unknown if some of its keys are.
pub fn loaded(
    text: &Object,
    read: impl FnOnce(&mut Output) -> diagnostic::Result<Value>,
) -> Result<Value> {
    let mut output = Output::printing(text)?;
    // What is read from a secret is a secret as a whole, so its keys need no hiding of their own.
    output.has_secret_documents = matches!(text, Object::Secret(_));
    let document = read(&mut output)?;
    let document = if output.has_secret_documents { document.into_secret() } else { document };
    output.omissions.pop().map_or(Ok(document), |gap| Err(Error::Unknown(gap.reason)))
}

fn to_yaml(subject: &Object, flow: Param, by_default: bool) -> Result<Object> {
    let flow = match flow.value {
        Some(flow) if flow.is_none()? => None,
        _ => Some(flow.flag(by_default)?),
    };
    let text =
        yaml::dump(subject, &yaml::Style { flow, allow_unicode: true, ..yaml::Style::default() })?;
    Ok(text.trimmed().into_object())
}

/// A printed dictionary has its strings with line breaks in double quotes, so that YAML reads them back.
pub fn entry_quoting(text: &str) -> Option<String> {
    text.contains(['\n', '\r', '\t']).then(|| double_quoted(text))
}

/// As PyYAML's emitter writes it, with escapes for all but printable ASCII.
fn double_quoted(text: &str) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\N_LP";
    let spelled = text.chars().map(|letter| {
        match NAMED.chars().zip(NAMES.chars()).find(|(named, _)| *named == letter) {
            Some((_, name)) => format!("\\{name}"),
            None => match u32::from(letter) {
                0x20..=0x7e => letter.to_string(),
                code @ ..=0xff => format!("\\x{code:02X}"),
                code @ ..=0xffff => format!("\\u{code:04X}"),
                code => format!("\\U{code:08X}"),
            },
        }
    });
    format!("\"{}\"", spelled.collect::<String>())
}

/// Inside single quotes, a run of line breaks takes one more.
fn single_quoted(text: &str) -> String {
    let mut quoted = String::from("'");
    let mut previous = None;
    for letter in text.chars() {
        if letter == '\'' || letter == '\n' && previous != Some('\n') {
            quoted.push(letter);
        }
        quoted.push(letter);
        previous = Some(letter);
    }
    quoted + "'"
}

fn text_filter(name: &str) -> Option<Filter> {
    Some(match name {
        "regex_search" => |subject, args| found(subject, args, Pattern::search),
        "regex_match" => |subject, args| found(subject, args, Pattern::match_start),
        "regex_replace" => |subject, args| {
            let [pattern, new, ignores_case, multiline] =
                args.bind(["rgx", "val", "ignorecase", "multiline"])?;
            Ok(compiled([pattern, ignores_case, multiline])?
                .sub(subject.str()?, new.required()?.str()?, 0)?
                .0
                .into())
        },
        "regex_escape" => |subject, _| Ok(re::escape(subject.str()?).into()),
        "base64_encode" => |subject, _| Ok(common::base64_encode(subject.str()?).into()),
        "base64_decode" => |subject, _| Ok(common::base64_decode(subject.str()?)?.into()),
        "md5" => |subject, _| digest("md5", subject),
        "sha1" => |subject, _| digest("sha1", subject),
        "sha256" => |subject, _| digest("sha256", subject),
        "sha512" => |subject, _| digest("sha512", subject),
        "uuid" => |subject, _| Ok(uuid(subject.str()?).into()),
        "quote" => |subject, _| Ok(common::shell_quote(subject.str()?).into()),
        "skip" => |_, _| Ok("".into()),
        "contains_whitespace" => {
            |subject, _| Ok(subject.str()?.contains(char::is_whitespace).into())
        }
        "is_hex" => |subject, _| {
            let Object::Str(text) = subject.open()? else { return Ok(false.into()) };
            let digits = text.trim().trim_start_matches(['-', '+']).to_lowercase();
            let digits = digits.strip_prefix("0x").unwrap_or(&digits);
            Ok((!digits.is_empty() && digits.chars().all(|digit| digit.is_ascii_hexdigit())).into())
        },
        "to_num" | "str_to_num" => |subject, _| {
            Ok(match subject.open()? {
                Object::Str(text) => {
                    let number = text
                        .trim()
                        .parse()
                        .map(Object::Int)
                        .or_else(|_| text.trim().parse().map(Object::Float));
                    number.unwrap_or_else(|_| subject.clone())
                }
                _ => Object::Int(
                    subject.int().or_else(|_| subject.float().map(|number| number as i128))?,
                ),
            })
        },
        _ => return None,
    })
}

fn compiled([pattern, ignores_case, multiline]: [Param; 3]) -> Result<Pattern> {
    let flags = Flags { ignore_case: ignores_case.flag(false)?, multiline: multiline.flag(false)? };
    Pattern::new(pattern.required()?.str()?, flags)
}

/// A tuple of the groups, or of the whole match; `None` if there is none.
fn found(
    subject: &Object,
    args: &Args,
    find: for<'t> fn(&Pattern, &'t str) -> Result<Option<Match<'t>>>,
) -> Result<Object> {
    let found = find(&compiled(args.bind(["rgx", "ignorecase", "multiline"])?)?, subject.str()?)?;
    let groups = |found: Match| {
        Some(found.groups())
            .filter(|groups| !groups.is_empty())
            .unwrap_or(vec![found.whole().into()])
    };
    Ok(found.map(groups).map(Object::tuple).into())
}

fn digest(algorithm: &str, subject: &Object) -> Result<Object> {
    common::digest(algorithm, subject.str()?.as_bytes()).map(Object::from)
}

/// Version 5.
fn uuid(text: &str) -> String {
    let mut hash =
        Sha1::new().chain_update(UUID_NAMESPACE.to_be_bytes()).chain_update(text).finalize();
    (hash[6], hash[8]) = (hash[6] & 0x0f | 0x50, hash[8] & 0x3f | 0x80);
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|bytes| hex::encode(&hash[bytes])).join("-")
}

fn data_filter(name: &str) -> Option<Filter> {
    Some(match name {
        "to_bool" => |subject, _| {
            Ok(Object::Bool(match subject.open()? {
                Object::Str(text) => ["yes", "1", "true"].contains(&text.to_lowercase().as_str()),
                Object::Int(number) => *number > 0,
                Object::List(list) if list.is_tuple() => false,
                Object::Bool(_) | Object::List(_) | Object::Dict(_) => subject.is_true()?,
                _ => false,
            }))
        },
        "unique" => |subject, _| as_set(&[subject], common::unique(subject.items()?)?),
        "union" => |subject, args| with_other(subject, args, common::union),
        "intersect" => |subject, args| with_other(subject, args, common::intersect),
        "difference" => |subject, args| with_other(subject, args, common::difference),
        "symmetric_difference" => {
            |subject, args| with_other(subject, args, common::symmetric_difference)
        }
        "min" => |subject, _| extreme(subject, std::cmp::Ordering::Less),
        "max" => |subject, _| extreme(subject, std::cmp::Ordering::Greater),
        "avg" => |subject, _| match subject.open()? {
            Object::List(list) if !list.is_empty() => {
                Ok((list.to_vec().iter().map(Object::float).sum::<Result<f64>>()?
                    / list.len() as f64)
                    .into())
            }
            _ => subject.float().map(Object::from),
        },
        "sequence" => |subject, _| {
            Ok(if let Object::List(_) | Object::Dict(_) = subject.open()? {
                subject.clone()
            } else {
                vec![subject.clone()].into()
            })
        },
        "is_list" => |subject, _| is_list(subject).map(Object::from),
        "is_iter" => {
            |subject, _| Ok(matches!(subject.open()?, Object::List(_) | Object::Dict(_)).into())
        }
        "flatten" => |subject, args| {
            let [levels, keeps_nulls] = args.bind(["levels", "preserve_nulls"])?;
            let mut flat = Vec::new();
            flatten(subject, levels.size(usize::MAX)?, keeps_nulls.flag(false)?, &mut flat)
                .map(|()| flat.into())
        },
        "zip" => |subject, args| {
            let lists = [subject]
                .into_iter()
                .chain(&args.positional)
                .map(Object::items)
                .collect::<Result<Vec<_>>>()?;
            let row = |index: usize| {
                lists.iter().map(|list| list.get(index).cloned()).collect::<Option<_>>()
            };
            Ok((0..).map_while(row).map(Object::tuple).collect())
        },
        "sorted_ignorecase" => |subject, _| {
            let keyed =
                subject.items()?.into_iter().map(|item| Ok((item.str()?.to_lowercase(), item)));
            let sorted =
                jinja::sorted(keyed.collect::<Result<_>>()?, &|a: &String, b| Ok(a.cmp(b)))?;
            Ok(sorted.into_iter().map(|(_, item)| item).collect())
        },
        "substring_in_list" => |subject, args| {
            let texts = args.bind(["list_to_search"])?[0].required()?.items()?;
            Ok((!common::kept(texts, |text| jinja::contains(text, subject))?.is_empty()).into())
        },
        "exactly_one_true" | "exactly_n_true" => |subject, args| {
            let wanted = args.bind(["amount"])?[0].size(1)?;
            Ok((common::kept(subject.items()?, Object::is_true)?.len() == wanted).into())
        },
        "to_entries" => |subject, _| {
            let entries: Vec<(Object, Object)> = match subject.open()? {
                Object::Dict(dict) => {
                    dict.entries().into_iter().map(|(key, value)| ((&key).into(), value)).collect()
                }
                _ => (0_usize..).map(Object::from).zip(subject.list()?.to_vec()).collect(),
            };
            Ok(entries
                .into_iter()
                .map(|(key, value)| Dict::from_iter([("key", key), ("value", value)]))
                .collect())
        },
        "method_call" => |subject, args| {
            let method = args.pick(["f_name"])[0].required()?.str()?;
            match stdlib::has_method(subject.open()?, method) {
                true => stdlib::method(subject, method, &args.after(1)),
                false => Ok(Object::None),
            }
        },
        "traverse" => at_path,
        "set_dict_key_value" => |subject, args| change_at(subject, args, None),
        "update_dict_key_value" => {
            |subject, args| change_at(subject, args, Some(("update", Dict::default().into())))
        }
        "append_dict_key_value" => {
            |subject, args| change_at(subject, args, Some(("append", Vec::new().into())))
        }
        "extend_dict_key_value" => {
            |subject, args| change_at(subject, args, Some(("extend", Vec::new().into())))
        }
        _ => return None,
    })
}

pub fn at_path(subject: &Object, args: &Args) -> Result<Object> {
    let [path, default, delimiter] = args.bind(["key", "default", "delimiter"])?;
    Ok(traverse(subject.clone(), &steps(path.required()?, delimiter)?)?
        .unwrap_or_else(|| default.or(Object::None)))
}

fn is_list(subject: &Object) -> Result<bool> {
    Ok(!subject.is_undefined()?
        && matches!(subject.open()?, Object::List(list) if !list.is_tuple()))
}

fn with_other(
    subject: &Object,
    args: &Args,
    combine: fn(&Object, &Object) -> Result<Vec<Object>>,
) -> Result<Object> {
    let other = args.bind(["lst2"])?[0].required()?;
    as_set(&[subject, other], combine(subject, other)?)
}

/// Of operands that Python can hash, Salt makes a set, whose order differs from run to run.
fn as_set(operands: &[&Object], items: Vec<Object>) -> Result<Object> {
    for operand in operands {
        if is_list(operand)? || matches!(operand.open()?, Object::Dict(_)) {
            return Ok(items.into());
        }
    }
    Err(Error::unknown("Salt makes a set of strings and tuples, in an order that varies"))
}

fn extreme(subject: &Object, wanted: std::cmp::Ordering) -> Result<Object> {
    let mut items = subject.items()?.into_iter();
    let first = items.next().ok_or_else(|| Error::new("there is no item to choose from"))?;
    items.try_fold(first, |best, item| {
        Ok(if jinja::compare(&item, &best)? == wanted { item } else { best })
    })
}

fn flatten(
    subject: &Object,
    levels: usize,
    keeps_nulls: bool,
    flat: &mut Vec<Object>,
) -> Result<()> {
    for item in subject.items()? {
        match item.open()? {
            Object::None if !keeps_nulls => {}
            Object::Str(text) if !keeps_nulls && (text == "None" || text == "null") => {}
            Object::List(_) | Object::Dict(_) if levels > 0 => {
                jinja::nested(|| flatten(&item, levels - 1, keeps_nulls, flat))?
            }
            _ => flat.push(item),
        }
    }
    Ok(())
}

fn address_filter(name: &str) -> Option<Filter> {
    Some(match name {
        "is_ip" => |subject, args| Ok(address(subject, args, Family::Any)?.is_some().into()),
        "is_ipv4" => |subject, args| Ok(address(subject, args, Family::V4)?.is_some().into()),
        "is_ipv6" => |subject, args| Ok(address(subject, args, Family::V6)?.is_some().into()),
        "ipaddr" => |subject, args| each_address(subject, |item| address(item, args, Family::Any)),
        "ipv4" => |subject, args| each_address(subject, |item| address(item, args, Family::V4)),
        "ipv6" => |subject, args| each_address(subject, |item| address(item, args, Family::V6)),
        "ip_host" => |subject, args| {
            let with_prefix = |text: String| Some(common::interface(&text)?.to_string());
            each_address(
                subject,
                |item| Ok(address(item, args, Family::Any)?.and_then(with_prefix)),
            )
        },
        "ipwrap" => |subject, _| {
            let wrap = |item: &Object| match item.open()? {
                Object::Str(text)
                    if text.contains('/')
                        && common::interface(text).is_some_and(|it| it.addr().is_ipv6()) =>
                {
                    fail(format!("{text} is a network, and ipwrap takes addresses"))
                }
                Object::Str(text) => Ok(text
                    .parse::<std::net::Ipv6Addr>()
                    .map_or(item.clone(), |v6| format!("[{v6}]").into())),
                _ => Ok(item.clone()),
            };
            if let Object::List(list) = subject.open()? {
                list.to_vec().iter().map(wrap).collect()
            } else {
                wrap(subject)
            }
        },
        _ => return None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Any,
    V4,
    V6,
}

/// An address, with or without a prefix length, as Python spells it.
fn address(subject: &Object, args: &Args, family: Family) -> Result<Option<String>> {
    if args.pick(["options"])[0].flag(false)? {
        return Err(Error::unknown("the options of Salt's address filters are not supported"));
    }
    let text = match subject.open()? {
        Object::Str(text) => text,
        Object::Int(_) => return Err(Error::unknown("a number as an address is not supported")),
        _ => return Ok(None),
    };
    if text.contains('%') && text.contains(':') {
        return Err(Error::unknown("an address with a zone is not supported"));
    }
    let is_wanted =
        |address: IpAddr| family == Family::Any || address.is_ipv4() == (family == Family::V4);
    let found = common::interface(text).filter(|found| is_wanted(found.addr()));
    Ok(found
        .map(|found| if text.contains('/') { found.to_string() } else { found.addr().to_string() }))
}

fn each_address(
    subject: &Object,
    pick: impl Fn(&Object) -> Result<Option<String>>,
) -> Result<Object> {
    match subject.open()? {
        Object::List(list) => {
            list.to_vec().iter().filter_map(|item| pick(item).transpose()).collect()
        }
        _ => pick(subject).map(Object::from),
    }
}
