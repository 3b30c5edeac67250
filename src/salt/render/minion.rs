//! The execution functions that only states and their templates call, or that answer them
//! otherwise than they answer a pillar file.

use std::collections::BTreeSet;
use std::path::Path;

use super::data::{self, steps, traverse};
use super::functions::look_up;
use super::inputs::{Inputs, Table};
use super::paths::{join_paths, normal_path, split_path};
use super::serializers;
use crate::format::json;
use crate::jinja::{Args, Dict, Error, Object, Output, Result, fail};
use crate::project::normalize;
use crate::salt::doubt::Doubt;
use crate::salt::merge::Lists;
use crate::salt::target::network;
use crate::salt::tree::Environment;
use crate::salt::yaml::{self, SaltYaml};
use crate::value::Text;

type Function = fn(&mut Inputs, &Environment, &Args) -> Result<Object>;

/// The starts of the options for which Salt's module `config` has defaults of its own.
const MODULE_DEFAULTS: [&str; 11] = [
    "aliases.",
    "ca.",
    "docker.",
    "hosts.",
    "ldap.",
    "mongo.",
    "poudriere.",
    "redis.",
    "solr.",
    "test.",
    "virt:",
];

/// Whether the function's result depends on the files of the state tree.
pub fn looks_at_files(name: &str) -> bool {
    name.starts_with("cp.")
        || name.ends_with("_exists")
        || matches!(name, "defaults.get" | "slsutil.findup" | "slsutil.renderer")
}

pub fn function(name: &str) -> Option<Function> {
    Some(match name {
        "config.get" => |inputs, _, args| config_get(inputs, args),
        "config.option" => |inputs, _, args| config_option(inputs, args),
        "pillar.items" | "pillar.data" | "pillar.raw" => {
            |inputs, _, args| whole_pillar(inputs, args)
        }
        "pillar.keys" => |inputs, _, args| pillar_keys(inputs, args),
        "defaults.get" => defaults_get,
        "slsutil.serialize" => |_, _, args| serialize(args),
        "slsutil.deserialize" => |_, _, args| deserialize(args),
        "slsutil.file_exists" => |_, tree, args| exists(tree, args, has_file),
        "slsutil.dir_exists" => |_, tree, args| exists(tree, args, Environment::has_directory),
        "slsutil.path_exists" => |_, tree, args| exists(tree, args, has_path),
        "slsutil.banner" => |_, _, args| super::banner::banner(args),
        "slsutil.findup" => |_, tree, args| find_up(tree, args),
        "cp.list_states" => |_, tree, args| list_states(tree, args),
        "cp.list_master" => |_, tree, args| Ok(files_under(tree, args)?.cloned().collect()),
        "cp.list_master_dirs" => |_, tree, args| list_directories(tree, args),
        "file.basename" => |_, _, args| Ok(split_path(only_path(args)?).1.into()),
        "file.dirname" => |_, _, args| Ok(split_path(only_path(args)?).0.into()),
        "file.normpath" => |_, _, args| Ok(normal_path(only_path(args)?).into()),
        "file.join" => |_, _, args| join_paths(args),
        "network.calc_net" => |_, _, args| calc_net(args),
        "test.exception" => {
            |_, _, args| fail(args.bind(["message"])?[0].or("Test Exception").text()?.as_str())
        }
        _ => return None,
    })
}

/// The minion's options, then its grains, then the pillar.
fn config_get(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    let [key, default, delimiter, merge, omit_opts, omit_pillar, omit_master, omit_grains] =
        args.bind([
            "key",
            "default",
            "delimiter",
            "merge",
            "omit_opts",
            "omit_pillar",
            "omit_master",
            "omit_grains",
        ])?;
    let key = key.required()?;
    let path = steps(key, delimiter)?;
    if let Some(strategy) = merge.given()? {
        return Ok(merged_config(inputs, &path, strategy.str()?)?.unwrap_or_else(|| default.or("")));
    }
    for (table, is_omitted) in
        [(Table::Opts, omit_opts), (Table::Grains, omit_grains), (Table::Pillar, omit_pillar)]
    {
        if !is_omitted.flag(false)?
            && let Some(found) = look_up(inputs, table, key, delimiter)?
        {
            if matches!(found.untraced(), Object::Str(text) if text.starts_with("sdb://")) {
                return Err(inputs.failed_call(Doubt::of_sdb()));
            }
            return Ok(found.in_place_of(default.value, path.last()));
        }
    }
    if !omit_master.flag(false)?
        && let Some(options) = inputs.entry(Table::Pillar, "master")
        && let Some(found) = traverse(options, &path)?
    {
        return Ok(found);
    }
    without_module_default(inputs, &key.text()?).map(|()| default.or(""))
}

/// `config.get` with `merge`: the pillar, the grains and the options, each merged over the last.
fn merged_config(inputs: &mut Inputs, path: &[Object], strategy: &str) -> Result<Option<Object>> {
    let Some(first) = path.first() else { return Ok(None) };
    let merged = Object::from(Dict::default());
    for table in [Table::Pillar, Table::Grains, Table::Opts] {
        let Some(entry) = inputs.entry(table, first.str()?) else { continue };
        if strategy == "overwrite" {
            merged.dict()?.insert(first.key()?, entry);
        } else {
            let stronger = Dict::from_iter([(first.key()?, entry.deep_copy()?)]);
            data::update(&merged, &stronger.into(), Lists::Replace)?;
        }
    }
    traverse(merged, path)
}

fn config_option(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    if args.positional.len() > 2 || args.named.iter().any(|(name, _)| name != "default") {
        let reason = "config.option with these arguments needs Salt itself";
        return Err(inputs.cannot_call("config.option", reason));
    }
    let [name, default] = args.bind(["value", "default"])?;
    let name = name.required()?.str()?;
    let mut tables = [Table::Opts, Table::Grains, Table::Pillar].into_iter();
    if let Some(found) = tables.find_map(|table| inputs.entry(table, name)) {
        return Ok(found);
    }
    without_module_default(inputs, name)?;
    Ok(default.given()?.cloned().unwrap_or("".into()))
}

fn without_module_default(inputs: &mut Inputs, key: &str) -> Result<()> {
    if key == "virt" || MODULE_DEFAULTS.iter().any(|start| key.starts_with(start)) {
        return Err(inputs.cannot_call("config.get", format!("Salt may have a default for {key}")));
    }
    Ok(())
}

fn whole_pillar(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    if !args.positional.is_empty() || !args.named.is_empty() {
        return Err(
            inputs.cannot_call("pillar.items", "pillar.items with arguments needs Salt itself")
        );
    }
    inputs.whole(Table::Pillar)?.deep_copy()
}

fn pillar_keys(inputs: &mut Inputs, args: &Args) -> Result<Object> {
    let [key, delimiter] = args.bind(["key", "delimiter"])?;
    match look_up(inputs, Table::Pillar, key.required()?, delimiter)? {
        Some(found) => Ok(found.dict()?.keys().iter().collect()),
        None => fail(format!("the pillar has no key {}", key.required()?.text()?)),
    }
}

/// `defaults.get('formula:key')`, which reads the formula's `defaults.yaml` or `defaults.json`.
fn defaults_get(inputs: &mut Inputs, tree: &Environment, args: &Args) -> Result<Object> {
    let [key, default] = args.bind(["key", "default"])?;
    let key = key.required()?.str()?;
    let (formula, path) = key.split_once(':').unwrap_or((key, ""));
    is_own_environment(tree, "base")?;
    let document = if let Ok(file) = tree.file(&format!("{formula}/defaults.yaml")) {
        yaml::read(&file.files, &file.path)?
    } else if let Ok(file) = tree.file(&format!("{formula}/defaults.json")) {
        json::parse(&file.files.read_text(&file.path)?, file.source, json::Flavor::Python)?
    } else {
        return Err(Error::unknown(format!("the formula {formula} has no defaults here")));
    };
    let defaults = inputs.loaded(&document);
    inputs.note_import(document.origin.source, "defaults", &defaults);
    if path.is_empty() {
        return Ok(defaults);
    }
    let path: Vec<Object> = path.split(':').map(Object::from).collect();
    Ok(traverse(defaults, &path)?.unwrap_or_else(|| default.or("")))
}

fn serialize(args: &Args) -> Result<Object> {
    let [serializer, data] = args.pick(["serializer", "obj"]);
    let is_option = |(name, _): &&(_, Object)| name != "serializer" && name != "obj";
    let options = args.named.iter().filter(is_option).cloned().collect();
    let text = serializers::serialize(serializer.required()?.str()?, data.required()?, options)?;
    Ok(text.into_object())
}

fn deserialize(args: &Args) -> Result<Object> {
    let [serializer, text] = args.bind(["serializer", "stream_or_string"])?;
    let document = match serializer.required()?.str()? {
        "json" => super::filters::loaded(text.required()?, Output::read_json)?,
        "yaml" => super::filters::loaded(text.required()?, |text| text.read_yaml(&SaltYaml))?,
        other => return Err(Error::unknown(format!("the serializer {other} needs Salt itself"))),
    };
    Ok(Object::from(&document))
}

/// These functions look into `base` unless they are told otherwise.
fn is_own_environment(tree: &Environment, wanted: &str) -> Result<()> {
    if tree.name == wanted {
        return Ok(());
    }
    Err(Error::unknown(format!("a look from {} into {wanted} needs Salt itself", tree.name)))
}

fn has_file(tree: &Environment, path: &str) -> bool {
    tree.file(path).is_ok()
}

fn has_path(tree: &Environment, path: &str) -> bool {
    has_file(tree, path) || tree.has_directory(path)
}

fn exists(tree: &Environment, args: &Args, test: fn(&Environment, &str) -> bool) -> Result<Object> {
    let [path, saltenv] = args.bind(["path", "saltenv"])?;
    is_own_environment(tree, saltenv.str("base")?)?;
    Ok(test(tree, path.required()?.str()?).into())
}

fn find_up(tree: &Environment, args: &Args) -> Result<Object> {
    let [start, names, saltenv] = args.bind(["startpath", "filenames", "saltenv"])?;
    is_own_environment(tree, saltenv.str("base")?)?;
    let start = normalize(Path::new(start.str("")?));
    if start.parent().is_some() && !has_path(tree, &start.to_string_lossy()) {
        return fail(format!("the state tree has no {}", start.display()));
    }
    let names = names.required()?;
    let names = if names.str().is_ok() { vec![names.clone()] } else { names.items()? };
    for directory in start.ancestors() {
        for name in &names {
            let path = directory.join(name.str()?).to_string_lossy().into_owned();
            if has_path(tree, &path) {
                return Ok(path.into());
            }
        }
    }
    fail("slsutil.findup finds none of these files")
}

fn list_states(tree: &Environment, args: &Args) -> Result<Object> {
    is_own_environment(tree, args.bind(["saltenv"])?[0].str("base")?)?;
    Ok(tree.names_matching(&"*".into()).iter().cloned().collect())
}

/// The paths of the files that start with the argument `prefix`.
fn files_under<'a>(
    tree: &'a Environment,
    args: &'a Args,
) -> Result<impl Iterator<Item = &'a Text>> {
    let [saltenv, prefix] = args.bind(["saltenv", "prefix"])?;
    is_own_environment(tree, saltenv.str("base")?)?;
    let prefix = prefix.str("")?.trim_matches('/');
    Ok(tree.all_files().iter().filter(move |path| path.starts_with(prefix)))
}

/// Git holds no empty directories, so those that hold files are all.
fn list_directories(tree: &Environment, args: &Args) -> Result<Object> {
    let prefix = args.bind(["saltenv", "prefix"])?[1].str("")?.trim_matches('/');
    let mut directories = BTreeSet::new();
    for path in files_under(tree, args)? {
        directories.extend(path.match_indices('/').map(|(slash, _)| &path[..slash]));
    }
    Ok(directories.into_iter().filter(|path| path.starts_with(prefix)).collect())
}

fn only_path(args: &Args) -> Result<&str> {
    args.bind(["path"])?[0].required()?.str()
}

fn calc_net(args: &Args) -> Result<Object> {
    let [address, mask] = args.bind(["ip_addr", "netmask"])?;
    let address = address.required()?.str()?;
    let written = match mask.given()? {
        Some(mask) => format!("{address}/{}", mask.text()?),
        None => address.to_owned(),
    };
    let (host, mask) = written.split_once('/').unwrap_or((&written, ""));
    let length = mask.parse().ok().and_then(|mask| ipnet::ip_mask_to_prefix(mask).ok());
    let written = length.map_or(written.clone(), |length| format!("{host}/{length}"));
    match written.parse::<ipnet::IpNet>().ok().or_else(|| network(&written)) {
        Some(network) => Ok(network.trunc().to_string().into()),
        None => fail("network.calc_net takes an address and a mask"),
    }
}
