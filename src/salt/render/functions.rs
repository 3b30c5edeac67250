//! Salt's execution functions, as far as they need neither a live minion nor a live master.

use super::data::{self, deep_copy, steps, traverse, update};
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
    match function(name) {
        Some(function) => function(inputs, args),
        None if name == "__contains__" => {
            exists(inputs, args.bind(["name"])?[0].required()?.str()?)
        }
        None => Err(inputs.lacks(name, format!("the function {name} needs Salt itself"))),
    }
}

/// `'a.b' in salt`
fn exists(inputs: &mut Inputs, name: &str) -> Result<Object> {
    if function(name).is_some() || name.strip_prefix("match.").is_some_and(matching::is_known) {
        return Ok(true.into());
    }
    Err(inputs.lacks(name, format!("only Salt itself can tell whether it has {name}")))
}

fn function(name: &str) -> Option<Function> {
    Some(match name {
        "grains.get" | "grains.fetch" => |inputs, args| {
            let [key, default, delimiter, _] =
                args.bind(["key", "default", "delimiter", "ordered"])?;
            Ok(look_up(inputs, Table::Grains, key.required()?, delimiter)?
                .unwrap_or_else(|| default.or("")))
        },
        "grains.has_value" => |inputs, args| {
            let [key] = args.bind(["key"])?;
            Ok(look_up(inputs, Table::Grains, key.required()?, args.keyword("delimiter"))?
                .map(known)
                .transpose()?
                .is_some()
                .into())
        },
        "grains.equals" => |inputs, args| {
            let [key, value] = args.bind(["key", "value"])?;
            let grain = look_up(inputs, Table::Grains, key.required()?, args.keyword("delimiter"))?;
            Ok((grain.unwrap_or("".into()).text()? == value.required()?.text()?).into())
        },
        "grains.item" => |inputs, args| items(inputs, Table::Grains, args),
        "grains.items" => |inputs, _| deep_copy(&inputs.whole(Table::Grains)?),
        "grains.ls" => |inputs, _| {
            let names = inputs
                .whole(Table::Grains)?
                .items()?
                .into_iter()
                .map(|name| Ok((name.text()?, name)));
            Ok(jinja::sorted(names.collect::<Result<_>>()?, &|a: &Text, b| Ok(a.cmp(b)))?
                .into_iter()
                .map(|(_, name)| name)
                .collect())
        },
        "grains.filter_by" => |inputs, args| filter_by(inputs, Table::Grains, "grain", args),
        "pillar.get" | "pillar.fetch" => pillar_get,
        "pillar.item" => |inputs, args| items(inputs, Table::Pillar, args),
        "pillar.filter_by" => |inputs, args| filter_by(inputs, Table::Pillar, "pillar", args),
        "config.get" => config_get,
        "slsutil.merge" => |_, args| {
            let [weaker, stronger, strategy, renderer, lists] =
                args.bind(["obj_a", "obj_b", "strategy", "renderer", "merge_lists"])?;
            data::merge(weaker.required()?, stronger.required()?, [strategy, renderer, lists])
        },
        "slsutil.merge_all" => |_, args| {
            let [all, strategy, renderer, lists] =
                args.bind(["lst", "strategy", "renderer", "merge_lists"])?;
            let merge = |merged: Object, next: &Object| {
                data::merge(&merged, next, [strategy, renderer, lists])
            };
            all.required()?.items()?.iter().try_fold(Dict::default().into(), merge)
        },
        "slsutil.update" => |_, args| {
            let [data, stronger, recurses, lists] =
                args.bind(["dest", "upd", "recursive_update", "merge_lists"])?;
            let (data, stronger) = (data.required()?, stronger.required()?);
            match recurses.flag(true)? {
                true => update(data, stronger, Lists::extend_if(lists.flag(false)?))?,
                false => {
                    drop(jinja::stdlib::method(data, "update", &Args::of([stronger.clone()]))?)
                }
            }
            Ok(data.clone())
        },
        "slsutil.boolstr" => |_, args| {
            let [value, yes, no] = args.bind(["value", "true", "false"])?;
            Ok(if value.required()?.is_true()? { yes.or("true") } else { no.or("false") })
        },
        "defaults.merge" => defaults_merge,
        "defaults.update" => defaults_update,
        "defaults.deepcopy" => |_, args| deep_copy(args.bind(["source"])?[0].required()?),
        "network.ip_in_subnet" => |_, args| {
            let [addresses, subnet] = args.bind(["ip_addr", "cidr"])?;
            let (addresses, Some(subnet)) =
                (addresses.required()?, network(subnet.required()?.str()?))
            else {
                return Ok(false.into());
            };
            let addresses = if let Object::List(list) = addresses.open()? {
                list.to_vec()
            } else {
                vec![addresses.clone()]
            };
            for address in addresses {
                match address.str()?.parse::<std::net::IpAddr>() {
                    Ok(address) if subnet.contains(&address) => return Ok(true.into()),
                    Ok(_) => {}
                    Err(_) => return fail(format!("{} is no IP address", address.str()?)),
                }
            }
            Ok(false.into())
        },
        "hashutil.base64_b64encode" => |_, args| Ok(common::base64_encode(only_text(args)?).into()),
        "hashutil.base64_b64decode" => {
            |_, args| Ok(common::base64_decode(only_text(args)?)?.into())
        }
        "hashutil.md5_digest" => {
            |_, args| Ok(common::digest("md5", only_text(args)?.as_bytes())?.into())
        }
        "hashutil.sha256_digest" => {
            |_, args| Ok(common::digest("sha256", only_text(args)?.as_bytes())?.into())
        }
        "hashutil.sha512_digest" => {
            |_, args| Ok(common::digest("sha512", only_text(args)?.as_bytes())?.into())
        }
        "log.debug" | "log.info" | "log.warning" | "log.error" | "log.critical"
        | "log.exception" => |_, _| Ok(true.into()),
        "cmd.run" => |inputs, args| command(inputs, "cmd.run", args),
        "cmd.shell" => |inputs, args| command(inputs, "cmd.shell", args),
        "cmd.run_stdout" => |inputs, args| command(inputs, "cmd.run_stdout", args),
        _ => return None,
    })
}

fn only_text(args: &Args) -> Result<&str> {
    args.bind(["instr"])?[0].required()?.str()
}

fn known(object: Object) -> Result<Object> {
    object.is_undefined().map(|_| object)
}

fn look_up(
    inputs: &mut Inputs,
    table: Table,
    path: &Object,
    delimiter: Param,
) -> Result<Option<Object>> {
    let steps = steps(path, delimiter)?;
    match steps.split_first() {
        Some((first, rest))
            if first.str().is_ok_and(|first| crate::salt::yaml::typed_word(first).is_none()) =>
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

fn filter_by(inputs: &mut Inputs, table: Table, by: &'static str, args: &Args) -> Result<Object> {
    let [entries, path, merge, default, base] =
        args.bind(["lookup_dict", by, "merge", "default", "base"])?;
    let path = if table == Table::Grains { path.or("os_family") } else { path.required()?.clone() };
    let found = look_up(inputs, table, &path, args.keyword("delimiter"))?;
    data::filter_by(entries.required()?, found, [merge, default, base], inputs.job.master.version)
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
            inputs.lacks("pillar.get", "pillar.get of another environment needs Salt itself")
        );
    }
    let master = inputs.job.master;
    let Some(found) = look_up(inputs, Table::Pillar, key.required()?, delimiter)? else {
        if default.value.is_none() && master.is_on("pillar_raise_on_missing") {
            return fail(format!("the pillar has no key {}", key.required()?.text()?));
        }
        return Ok(default.or(""));
    };
    if !merges.flag(false)? {
        return Ok(found);
    }
    let default = deep_copy(&default.or(""))?;
    match (default.open()?, found.open()?) {
        (Object::Dict(_), Object::Dict(_)) => {
            let lists =
                lists.given()?.map_or(Ok(master.is_on("pillar_merge_lists")), Object::is_true)?;
            update(&default, &found, Lists::extend_if(lists)).map(|()| default)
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
        return Err(inputs.lacks("config.get", "config.get with merge needs Salt itself"));
    }
    let (key, master) = (key.required()?, inputs.job.master);
    if master.version == Version::V3008 && key.str()? == "id" && !omit_opts.flag(false)? {
        let unset = || {
            Error::unknown("config.get gives the master's id, which its configuration does not set")
        };
        return master.id().map(Object::from).ok_or_else(unset);
    }
    for (table, is_omitted) in
        [(Table::Opts, omit_opts), (Table::Grains, omit_grains), (Table::Pillar, omit_pillar)]
    {
        if !is_omitted.flag(false)?
            && let Some(found) = look_up(inputs, table, key, delimiter)?
        {
            if matches!(&found, Object::Str(text) if text.starts_with("sdb://")) {
                return Err(inputs.doubts(Doubt::of_sdb()));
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
        (Some(data), false) => deep_copy(data),
        (None, true) => fail("None cannot be changed in place"),
        (None, false) => Ok(Dict::default().into()),
    }
}

fn or_empty(data: Param) -> Result<Object> {
    Ok(if let Object::None = data.required()? {
        Dict::default().into()
    } else {
        data.or(Object::None)
    })
}

fn defaults_merge(_: &mut Inputs, args: &Args) -> Result<Object> {
    let [data, stronger, lists, in_place, _] =
        args.bind(["dest", "src", "merge_lists", "in_place", "convert_none"])?;
    let data = destination(data, in_place)?;
    update(&data, &or_empty(stronger)?, Lists::extend_if(lists.flag(false)?)).map(|()| data)
}

/// Puts the defaults under each entry of a dictionary.
fn defaults_update(_: &mut Inputs, args: &Args) -> Result<Object> {
    let [data, defaults, lists, in_place, _] =
        args.bind(["dest", "defaults", "merge_lists", "in_place", "convert_none"])?;
    let data = destination(data, in_place)?;
    for (key, own) in data.dict()?.entries() {
        let merged = deep_copy(&or_empty(defaults)?)?;
        if !own.is_none()? {
            update(&merged, &own, Lists::extend_if(lists.flag(true)?))?;
        }
        data.dict()?.insert(key, merged);
    }
    Ok(data)
}

/// It runs here, as it would on the master.
fn command(inputs: &mut Inputs, name: &str, args: &Args) -> Result<Object> {
    let master = inputs.job.master;
    let harmless = ["cmd", "python_shell", "ignore_retcode", "output_loglevel", "timeout"];
    if args.positional.len() > 1
        || args.named.iter().any(|(given, _)| !harmless.contains(&given.as_str()))
    {
        return Err(inputs.lacks(name, format!("{name} with these arguments needs Salt itself")));
    }
    let line = args.pick(["cmd"])[0].required()?.str()?;
    let words = match args.keyword("python_shell").flag(name == "cmd.shell")? {
        true => vec!["/bin/sh".to_owned(), "-c".to_owned(), line.to_owned()],
        false => shlex::split(line).unwrap_or_default(),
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
        Err(failure @ Failure::NotAllowed { .. }) => Err(inputs
            .doubts(Doubt::Forbidden { name: name.into(), reason: failure.to_string().into() })),
        // The master may have a program that this machine lacks.
        Err(failure) => Err(Error::unknown(failure.to_string())),
    }
}
