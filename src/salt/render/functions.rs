//! Salt's execution functions, as far as they need neither a live minion nor a live master.

use super::data::{self, steps, traverse, update};
use super::inputs::{Inputs, Table};
use super::matching;
use crate::jinja::{self, Args, Dict, Error, Object, Param, Result, common, fail};
use crate::outside::{Failure, Program};
use crate::salt::doubt::Doubt;
use crate::salt::master::Version;
use crate::salt::merge::Lists;
use crate::salt::target::network;
use crate::value::Text;

type Function = fn(&mut Inputs, &Args) -> Result<Object>;

pub fn call(inputs: &mut Inputs, name: &str, args: &Args) -> Result<Object> {
    if let Some(matcher) = name.strip_prefix("match.").filter(|matcher| matching::is_known(matcher))
    {
        return matching::call(inputs, matcher, args);
    }
    if let Some(result) = inputs.view.master.stand_ins.result_of(name) {
        return Ok(result.into());
    }
    // A state's command would run on the minion, so it never runs here.
    if inputs.is_on_minion()
        && (name.starts_with("cmd.") || function(name).is_none())
        && name != "__contains__"
    {
        return Err(inputs.cannot_call(name, format!("the function {name} needs a live minion")));
    }
    match function(name) {
        Some(function) => function(inputs, args),
        None if name == "__contains__" => {
            exists(inputs, args.bind(["name"])?[0].required()?.str()?)
        }
        None => Err(inputs.cannot_call(name, format!("the function {name} needs Salt itself"))),
    }
}

/// `'a.b' in salt`
fn exists(inputs: &mut Inputs, name: &str) -> Result<Object> {
    if function(name).is_some() || name.strip_prefix("match.").is_some_and(matching::is_known) {
        return Ok(true.into());
    }
    Err(inputs.cannot_call(name, format!("only Salt itself can tell whether it has {name}")))
}

fn function(name: &str) -> Option<Function> {
    Some(match name {
        "grains.get" | "grains.fetch" => grains_get,
        "grains.has_value" => grains_has_value,
        "grains.equals" => grains_equals,
        "grains.item" => |inputs, args| items(inputs, Table::Grains, args),
        "grains.items" => |inputs, _| inputs.whole(Table::Grains)?.deep_copy(),
        "grains.ls" => grains_ls,
        "grains.filter_by" => |inputs, args| filter_by(inputs, Table::Grains, "grain", args),
        "pillar.get" | "pillar.fetch" => pillar_get,
        "pillar.item" => |inputs, args| items(inputs, Table::Pillar, args),
        "pillar.filter_by" => |inputs, args| filter_by(inputs, Table::Pillar, "pillar", args),
        "config.get" => config_get,
        "slsutil.merge" => slsutil_merge,
        "slsutil.merge_all" => slsutil_merge_all,
        "slsutil.update" => slsutil_update,
        "slsutil.boolstr" => slsutil_boolstr,
        "defaults.merge" => defaults_merge,
        "defaults.update" => defaults_update,
        "defaults.deepcopy" => |_, args| args.bind(["source"])?[0].required()?.deep_copy(),
        "network.ip_in_subnet" => ip_in_subnet,
        "hashutil.base64_b64encode" => |_, args| Ok(common::base64_encode(only_text(args)?).into()),
        "hashutil.base64_b64decode" => {
            |_, args| Ok(common::base64_decode(only_text(args)?)?.into())
        }
        "hashutil.md5_digest" => |_, args| digest("md5", args),
        "hashutil.sha256_digest" => |_, args| digest("sha256", args),
        "hashutil.sha512_digest" => |_, args| digest("sha512", args),
        "log.debug" | "log.info" | "log.warning" | "log.error" | "log.critical"
        | "log.exception" => |_, _| Ok(true.into()),
        "cmd.run" => |inputs, args| command(inputs, "cmd.run", args),
        "cmd.shell" => |inputs, args| command(inputs, "cmd.shell", args),
        "cmd.run_stdout" => |inputs, args| command(inputs, "cmd.run_stdout", args),
        _ => return None,
    })
}

fn grains_get(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    let [key, default, delimiter, _] = args.bind(["key", "default", "delimiter", "ordered"])?;
    let grain = look_up(inputs, Table::Grains, key.required()?, delimiter)?;
    Ok(grain.unwrap_or_else(|| default.or("")))
}

fn grains_has_value(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    let [key] = args.bind(["key"])?;
    let grain = look_up(inputs, Table::Grains, key.required()?, args.keyword("delimiter"))?;
    if let Some(grain) = &grain {
        // This fails for a grain that nobody has supplied, which the minion may lack.
        grain.is_undefined()?;
    }
    Ok(grain.is_some().into())
}

fn grains_equals(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    let [key, value] = args.bind(["key", "value"])?;
    let grain = look_up(inputs, Table::Grains, key.required()?, args.keyword("delimiter"))?;
    Ok((grain.unwrap_or("".into()).text()? == value.required()?.text()?).into())
}

fn grains_ls(inputs: &mut Inputs, _: &Args) -> Result<Object> {
    let names = inputs.whole(Table::Grains)?.items()?;
    let keyed: Result<_> = names.into_iter().map(|name| Ok((name.text()?, name))).collect();
    let sorted = jinja::sorted(keyed?, &|a: &Text, b| Ok(a.cmp(b)))?;
    Ok(sorted.into_iter().map(|(_, name)| name).collect())
}

fn slsutil_merge(_: &mut Inputs, args: &Args) -> Result<Object> {
    let [weaker, stronger, strategy, renderer, lists] =
        args.bind(["obj_a", "obj_b", "strategy", "renderer", "merge_lists"])?;
    data::merge(weaker.required()?, stronger.required()?, [strategy, renderer, lists])
}

fn slsutil_merge_all(_: &mut Inputs, args: &Args) -> Result<Object> {
    let [all, strategy, renderer, lists] =
        args.bind(["lst", "strategy", "renderer", "merge_lists"])?;
    let mut merged = Object::from(Dict::default());
    for stronger in all.required()?.items()? {
        merged = data::merge(&merged, &stronger, [strategy, renderer, lists])?;
    }
    Ok(merged)
}

fn slsutil_update(_: &mut Inputs, args: &Args) -> Result<Object> {
    let [data, stronger, recurses, lists] =
        args.bind(["dest", "upd", "recursive_update", "merge_lists"])?;
    let data = data.required()?;
    let stronger = stronger.required()?;
    if recurses.flag(true)? {
        update(data, stronger, Lists::extend_if(lists.flag(false)?))?;
    } else {
        jinja::stdlib::method(data, "update", &Args::of([stronger.clone()]))?;
    }
    Ok(data.clone())
}

fn slsutil_boolstr(_: &mut Inputs, args: &Args) -> Result<Object> {
    let [value, yes, no] = args.bind(["value", "true", "false"])?;
    Ok(if value.required()?.is_true()? { yes.or("true") } else { no.or("false") })
}

fn ip_in_subnet(_: &mut Inputs, args: &Args) -> Result<Object> {
    let [addresses, subnet] = args.bind(["ip_addr", "cidr"])?;
    let addresses = addresses.required()?;
    let Some(subnet) = network(subnet.required()?.str()?) else { return Ok(false.into()) };
    let addresses = match addresses.open()? {
        Object::List(list) => list.to_vec(),
        _ => vec![addresses.clone()],
    };
    for address in addresses {
        match address.str()?.parse::<std::net::IpAddr>() {
            Ok(address) if subnet.contains(&address) => return Ok(true.into()),
            Ok(_) => {}
            Err(_) => return fail(format!("{} is no IP address", address.str()?)),
        }
    }
    Ok(false.into())
}

fn digest(algorithm: &str, args: &Args) -> Result<Object> {
    common::digest(algorithm, only_text(args)?.as_bytes()).map(Object::from)
}

fn only_text(args: &Args) -> Result<&str> {
    args.bind(["instr"])?[0].required()?.str()
}

/// The value at a path of a table. Where it can, this reads only the one entry, so that more
/// minions share the rendering.
pub fn look_up(
    inputs: &mut Inputs,
    table: Table,
    path: &Object,
    delimiter: Param,
) -> Result<Option<Object>> {
    let steps = steps(path, delimiter)?;
    match steps.split_first() {
        Some((first, rest))
            if first.str().is_ok_and(|first| {
                table == Table::Opts && inputs.is_on_minion()
                    || crate::salt::yaml::typed_word(first).is_none()
            }) =>
        {
            inputs.entry(table, first.str()?).map_or(Ok(None), |entry| traverse(entry, rest))
        }
        _ => traverse(inputs.whole(table)?, &steps),
    }
}

fn items(inputs: &mut Inputs, table: Table, args: &Args) -> Result<Object> {
    let entries = args.positional.iter().map(|key| {
        let found = look_up(inputs, table, key, args.keyword("delimiter"))?;
        Ok((key.key()?, found.unwrap_or_else(|| args.keyword("default").or(""))))
    });
    entries.collect::<Result<Dict>>().map(Object::from)
}

/// `grains.filter_by` and `pillar.filter_by`. `by` is the name of the parameter that takes the
/// path.
fn filter_by(inputs: &mut Inputs, table: Table, by: &'static str, args: &Args) -> Result<Object> {
    let [entries, path, merge, default, base] =
        args.bind(["lookup_dict", by, "merge", "default", "base"])?;
    let path = if table == Table::Grains { path.or("os_family") } else { path.required()?.clone() };
    let found = look_up(inputs, table, &path, args.keyword("delimiter"))?;
    data::filter_by(entries.required()?, found, [merge, default, base], inputs.view.master.version)
}

fn pillar_get(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    let [key, default, merges, lists, delimiter, pillarenv, saltenv, _] = args.bind([
        "key",
        "default",
        "merge",
        "merge_nested_lists",
        "delimiter",
        "pillarenv",
        "saltenv",
        "unmask",
    ])?;
    if pillarenv.given()?.or(saltenv.given()?).is_some() {
        return Err(
            inputs.cannot_call("pillar.get", "pillar.get of another environment needs Salt itself")
        );
    }
    let master = inputs.view.master;
    let Some(found) = look_up(inputs, Table::Pillar, key.required()?, delimiter)? else {
        if default.value.is_none() && master.settings.raise_on_missing {
            return fail(format!("the pillar has no key {}", key.required()?.text()?));
        }
        return Ok(default.or(""));
    };
    // On a minion of Salt 3008 the result is a copy, so a change to it leaves the pillar alone.
    let is_copy = inputs.is_on_minion() && master.version == Version::V3008;
    let found = if is_copy { found.deep_copy()? } else { found };
    if !merges.flag(false)? {
        return Ok(found.in_place_of(default.value, steps(key.required()?, delimiter)?.last()));
    }
    let default = default.or("").deep_copy()?;
    match (default.open()?, found.open()?) {
        (Object::Dict(_), Object::Dict(_)) => {
            let lists = lists.given()?.map_or(Ok(master.settings.merge_lists), Object::is_true)?;
            update(&default, &found, Lists::extend_if(lists))?;
            Ok(default)
        }
        (Object::List(_), Object::List(_)) => data::extended(&default, &found),
        _ => Ok(found),
    }
}

fn config_get(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    let [key, default, delimiter, merge, omit_opts, omit_pillar, _, omit_grains] = args.bind([
        "key",
        "default",
        "delimiter",
        "merge",
        "omit_opts",
        "omit_pillar",
        "omit_master",
        "omit_grains",
    ])?;
    if merge.given()?.is_some() {
        return Err(inputs.cannot_call("config.get", "config.get with merge needs Salt itself"));
    }
    let key = key.required()?;
    let master = inputs.view.master;
    if master.version == Version::V3008 && key.str()? == "id" && !omit_opts.flag(false)? {
        let why_unset = || {
            Error::unknown("config.get gives the master's id, which its configuration does not set")
        };
        return master.settings.id.clone().map(Object::from).ok_or_else(why_unset);
    }
    for (table, is_omitted) in
        [(Table::Opts, omit_opts), (Table::Grains, omit_grains), (Table::Pillar, omit_pillar)]
    {
        if !is_omitted.flag(false)?
            && let Some(found) = look_up(inputs, table, key, delimiter)?
        {
            if matches!(&found, Object::Str(text) if text.starts_with("sdb://")) {
                return Err(inputs.failed_call(Doubt::of_sdb()));
            }
            return Ok(found);
        }
    }
    Ok(default.or(""))
}

/// The dictionary to change: the argument itself, or a copy.
fn destination(data: Param, in_place: Param) -> Result<Object> {
    match (data.given()?, in_place.flag(true)?) {
        (Some(data), true) => Ok(data.clone()),
        (Some(data), false) => data.deep_copy(),
        (None, true) => fail("None cannot be changed in place"),
        (None, false) => Ok(Dict::default().into()),
    }
}

fn or_empty(data: Param) -> Result<Object> {
    Ok(if let Object::None = data.required()?.untraced() {
        Dict::default().into()
    } else {
        data.or(Object::None)
    })
}

fn defaults_merge(_: &mut Inputs, args: &Args) -> Result<Object> {
    let [data, stronger, lists, in_place, _] =
        args.bind(["dest", "src", "merge_lists", "in_place", "convert_none"])?;
    let data = destination(data, in_place)?;
    update(&data, &or_empty(stronger)?, Lists::extend_if(lists.flag(false)?))?;
    Ok(data)
}

/// Puts the defaults under each entry of a dictionary.
fn defaults_update(_: &mut Inputs, args: &Args) -> Result<Object> {
    let [data, defaults, lists, in_place, _] =
        args.bind(["dest", "defaults", "merge_lists", "in_place", "convert_none"])?;
    let data = destination(data, in_place)?;
    for (key, own) in data.dict()?.entries() {
        let merged = or_empty(defaults)?.deep_copy()?;
        if !own.is_none()? {
            update(&merged, &own, Lists::extend_if(lists.flag(true)?))?;
        }
        data.dict()?.insert(key, merged);
    }
    Ok(data)
}

/// `cmd.run` and its kin. The command runs here, as it would on the master.
fn command(inputs: &mut Inputs, name: &str, args: &Args) -> Result<Object> {
    let master = inputs.view.master;
    let harmless = ["cmd", "python_shell", "ignore_retcode", "output_loglevel", "timeout"];
    if args.positional.len() > 1
        || args.named.iter().any(|(given, _)| !harmless.contains(&given.as_str()))
    {
        return Err(
            inputs.cannot_call(name, format!("{name} with these arguments needs Salt itself"))
        );
    }
    let line = args.pick(["cmd"])[0].required()?.str()?;
    let words = if args.keyword("python_shell").flag(name == "cmd.shell")? {
        vec!["/bin/sh".to_owned(), "-c".to_owned(), line.to_owned()]
    } else {
        shlex::split(line).unwrap_or_default()
    };
    let Some((executable, arguments)) = words.split_first() else {
        return fail("the command is empty, or a quote in it is not closed");
    };
    // The command may hold a secret, so messages name only the function.
    let program = Program::in_project(executable, &master.files)
        .arguments(arguments)
        .shown_as(format!("the command of {name}"));
    match master.outside.run(&program).result {
        Ok(output) => {
            let stderr = if name == "cmd.run_stdout" { &[][..] } else { &output.stderr };
            Ok(String::from_utf8_lossy(&[&output.stdout, stderr].concat()).trim_end().into())
        }
        Err(failure @ Failure::NotAllowed { .. }) => Err(inputs.failed_call(Doubt::Forbidden {
            name: name.into(),
            reason: failure.to_string().into(),
        })),
        // The master may have a program that this machine lacks.
        Err(failure) => Err(Error::unknown(failure.to_string())),
    }
}
