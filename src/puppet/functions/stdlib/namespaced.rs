//! The functions that stdlib has under its own name since version 9, where no older one is the same.

use std::net::IpAddr;
use std::rc::Rc;

use ipnet::IpNet;
use sha2::{Digest, Sha256};

use super::super::text::require_room;
use super::super::{
    Args, Function, MANY, compiling, files, iterate, numbers, random, shape, whole,
};
use super::resources::fact;
use crate::puppet::data::{Flow, Stop, Style, Val};
use crate::puppet::eval::Compiler;

pub const ALL: &[Function] = &[
    whole("stdlib::sha256", 1..=1, |args| {
        Ok(Val::text(hex::encode(Sha256::digest(args.get(0).unwrapped().ruby_text()))))
    }),
    whole("stdlib::crc32", 1..=1, |args| {
        Ok(Val::text(format!(
            "{:x}",
            crc32fast::hash(args.get(0).unwrapped().ruby_text().as_bytes())
        )))
    }),
    whole("stdlib::ip_in_range", 2..=2, |args| {
        let address: IpAddr = args.text(0)?.parse().or(Err(Stop::NotModelled))?;
        let ranges = args.get(1).items().iter().map(network).collect::<Flow<Vec<_>>>()?;
        Ok(ranges.iter().any(|range| range.contains(&address)).into())
    }),
    shape("stdlib::nested_values", 1..=1, |args| {
        args.hash(0)?;
        nested_values(args.get(0)).map(Val::array)
    }),
    whole("stdlib::xml_encode", 1..=2, |args| {
        let text = args.text(0)?.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        Ok(Val::text(match args.text_or(1, "text")? {
            "text" => text,
            "attr" => format!("\"{}\"", text.replace('"', "&quot;").replace('\'', "&apos;")),
            _ => return args.wrong(1, "text or attr"),
        }))
    }),
    whole("batch_escape", 1..=1, |args| {
        let text = args.get(0).ruby_text().replace('\\', "\\\\").replace('$', "\\$");
        Ok(Val::text(format!("\"{}\"", text.replace('"', "\"\""))))
    }),
    whole("powershell_escape", 1..=1, |args| {
        let escaped = |letter: char| match letter {
            ' ' | '\'' | '`' | '|' | '\n' | '$' => format!("`{letter}"),
            '"' => "\\`\"".to_owned(),
            _ => letter.to_string(),
        };
        Ok(Val::text(args.get(0).ruby_text().chars().map(escaped).collect::<String>()))
    }),
    whole("to_python", 1..=1, |args| literal(args.get(0), &PYTHON).map(Val::text)),
    whole("to_ruby", 1..=1, |args| literal(args.get(0), &RUBY).map(Val::text)),
    whole("seeded_rand_string", 2..=3, |args| {
        let letters: Vec<char> = args.text_or(2, LOWER_CASE_FIRST)?.chars().collect();
        require_room(args.size(0)?.saturating_mul(32))?;
        if letters.len() < 2 {
            return args.wrong(2, "two letters or more");
        }
        let mut generator = random::Generator::new(&Sha256::digest(args.text(1)?.as_bytes()));
        let draw = |_| letters[generator.below(letters.len() as u64) as usize];
        Ok(Val::text((0..args.size(0)?).map(draw).collect::<String>()))
    }),
    compiling("fqdn_rand_string", 1..=MANY, fqdn_rand_string),
    compiling("stdlib::sort_by", 1..=1, sort_by),
    compiling("stdlib::deferrable_epp", 2..=2, |it, args| {
        let is_deferred = args.get(1).any_unknown(&|it| it.reason.starts_with("deferred"));
        if is_deferred { Err(Stop::NotModelled) } else { files::epp(it, args) }
    }),
    compiling("stdlib::rewrap_sensitive_data", 1..=1, |it, args| {
        it.pay_for(args.get(0))?;
        let bare = unwrapped_throughout(args.get(0));
        let was_sensitive = bare != *args.get(0);
        let result = if args.lambda.is_some() { it.yield_to(args, vec![bare])? } else { bare };
        Ok(if was_sensitive { Val::Sensitive(Rc::new(result)) } else { result })
    }),
    compiling("stdlib::has_function", 1..=1, |it, args| it.has_function(args.text(0)?, args.at)),
    compiling("stdlib::has_interface_with", 1..=2, has_interface_with),
];

const LOWER_CASE_FIRST: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const UPPER_CASE_FIRST: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// How a language writes `true`, `false` and `undef`, and what it puts after a hash's key.
type Words = [&'static str; 4];

const PYTHON: Words = ["True", "False", "None", ": "];
const RUBY: Words = ["true", "false", "nil", " => "];

fn literal(value: &Val, words: &Words) -> Flow<String> {
    let [yes, no, nothing, after_key] = words;
    Ok(match value {
        Val::Bool(flag) => (*if *flag { yes } else { no }).to_owned(),
        Val::Undef => (*nothing).to_owned(),
        Val::Str(text) => crate::ruby::inspect_string(text),
        Val::Int(_) | Val::Float(_) => value.shown(Style::Ruby),
        Val::Array(items) => {
            let items = items.iter().map(|item| literal(item, words));
            format!("[{}]", items.collect::<Flow<Vec<_>>>()?.join(", "))
        }
        Val::Hash(entries) if entries.keys().all(|key| key.as_text().is_some()) => {
            let entry = |(key, it)| Ok(literal(key, words)? + after_key + &literal(it, words)?);
            format!("{{{}}}", entries.iter().map(entry).collect::<Flow<Vec<_>>>()?.join(", "))
        }
        _ => return Err(Stop::NotModelled),
    })
}

fn network(range: &Val) -> Flow<IpNet> {
    let text = range.to_string();
    text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).or(Err(Stop::NotModelled))
}

fn nested_values(value: &Val) -> Flow<Vec<Val>> {
    let Val::Hash(entries) = value.known_or_hidden()? else { return Ok(vec![value.clone()]) };
    Ok(entries.values().map(nested_values).collect::<Flow<Vec<_>>>()?.concat())
}

/// The value with what is inside each sensitive part in the place of that.
pub fn unwrapped_throughout(value: &Val) -> Val {
    match value {
        Val::Sensitive(inner) => unwrapped_throughout(inner),
        Val::Array(items) => items.iter().map(unwrapped_throughout).collect(),
        Val::Hash(entries) => entries
            .iter()
            .map(|(key, it)| (key.unwrapped().clone(), unwrapped_throughout(it)))
            .collect(),
        _ => value.clone(),
    }
}

fn fqdn_rand_string(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let letters =
        Some(args.text_or(1, "")?).filter(|it| !it.is_empty()).unwrap_or(UPPER_CASE_FIRST);
    let letters: Vec<char> = letters.chars().collect();
    let name = numbers::fqdn(compiler, args)?;
    let mut text = String::new();
    for position in 1..=args.size(0)? {
        let seed = Val::array([args.from(2), &[Val::count(position)]].concat());
        // Seeding a generator is as much work as reading a long string.
        compiler.pay_for(&Val::text(" ".repeat(1 << 12)))?;
        let seed = super::super::collections::joined(seed.wholly_known()?.items(), ":")?;
        let index =
            random::below(letters.len() as u64, &format!("{name}:{}:{seed}", letters.len()));
        text.push(letters[index as usize]);
    }
    Ok(Val::text(text))
}

fn sort_by(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let mut ranked = Vec::new();
    for item in iterate::items(args, 0)? {
        let given =
            if args.block_size()? == 2 { item.items().to_vec() } else { vec![item.clone()] };
        let rank = compiler.yield_to(args, given)?;
        compiler.pay_for(rank.wholly_known()?)?;
        ranked.push((rank.to_value(args.at), item));
    }
    let mut is_comparable = true;
    ranked.sort_by(|(left, _), (right, _)| {
        let comparison = crate::ruby::compare(left, right);
        is_comparable &= comparison.is_comparable;
        comparison.order
    });
    if !is_comparable {
        return args.wrong(0, "items whose ranks can be compared");
    }
    let sorted: Vec<Val> = ranked.into_iter().map(|(_, item)| item).collect();
    match args.get(0) {
        Val::Hash(_) => crate::puppet::data::pair_up(&sorted).map(Val::hash),
        _ => Ok(iterate::like_the_first(args, sorted)),
    }
}

fn has_interface_with(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let interfaces = fact(compiler, "networking.interfaces", args)?;
    let Val::Hash(interfaces) = interfaces.wholly_known()? else { return Err(Stop::NotModelled) };
    if args.values.len() == 1 {
        return Ok(interfaces.contains_key(args.get(0).known()?).into());
    }
    let kind = args.text(0)?.trim_end_matches("address");
    let wanted = args.get(1).known()?;
    Ok(interfaces.values().any(|interface| interface.get(kind) == Some(wanted)).into())
}
