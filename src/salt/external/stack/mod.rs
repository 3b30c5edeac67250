//! `stack`: YAML files that a template lists for each minion, merged by rules of their own.

mod merge;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arguments::{one_or_many, positional};
use super::{Call, Result, entries_of, fail};
use crate::diagnostic::{self, Diagnostic};
use crate::fleet::check::skeleton::{COMPUTED, without_jinja};
use crate::format::glob::has_wildcards;
use crate::jinja::{self, Output};
use crate::project::utf8;
use crate::salt::master::{self, ANY_ENVIRONMENT, Master, OptsFor};
use crate::salt::merge::PillarPart;
use crate::salt::render::StackTemplates;
use crate::salt::yaml::{self, SaltYaml};
use crate::salt::{path, wildcards};
use crate::value::trace::{Content, Layer, Note};
use crate::value::{Key, Kind, Map, Origin, Value};

const ID_SPELLINGS: [&str; 4] =
    ["minion_id", "__grains__.id", "__grains__['id']", "__grains__[\"id\"]"];

pub fn ask(call: &mut Call) -> Result<PillarPart> {
    let mut stack = Arc::default();
    for config in configs(call)? {
        if call.master.files.is_file(&config) {
            apply_config(call, &config, &mut stack)?;
        } else {
            report_missing_config(call, &config);
        }
    }
    Ok(PillarPart::new(stack))
}

/// A path that is still absolute has no place in the project, and may well exist on the master.
fn report_missing_config(call: &mut Call, config: &Path) {
    let source = call.master.files.source(config);
    if config.is_absolute() {
        let absent = Diagnostic::new(format!("the master's file {source} is not here"));
        call.fail_in_part(absent.lacking(source).with_help("--map says where it is").into());
    } else {
        let absent =
            format!("ext_pillar stack: there is no file {source}; Salt goes on without it");
        call.reply.cx.warn(Diagnostic::at(call.entry.arguments.origin, absent));
    }
}

/// Merges into the stack each file that one configuration lists for the minion.
fn apply_config(call: &mut Call, config: &Path, stack: &mut Arc<Map>) -> Result<()> {
    let files = &call.master.files;
    call.reply.source.get_or_insert(files.source(config));
    let directory = config.parent().unwrap_or(Path::new(""));
    let templates = StackTemplates { view: call.view, directory, stack };
    let listed = templates.render(config, &mut call.reply.cx, globs)?;
    for glob in listed.children().filter(|glob| !matches!(glob.kind, Kind::Unknown(_))) {
        let Some(glob) = glob.as_str() else {
            let kind = if glob.has_secret() { "a secret" } else { glob.type_name() };
            let message = format!("expected the name of a file, not {kind}");
            return Err(Diagnostic::at(glob.origin, message).into());
        };
        let paths = wildcards::expand(files, &directory.join(glob));
        let is_a_name =
            !has_wildcards(glob) && !glob.trim().is_empty() && !glob.trim_start().starts_with('#');
        if paths.is_empty() && is_a_name && call.is_tracing {
            call.add_layer(Layer::new("", files.source(directory.join(glob)), Content::NoFile));
        }
        for path in &paths {
            apply_file(call, directory, path, stack)?;
        }
    }
    Ok(())
}

/// The files that a line of some configuration picks by a minion's id, whichever branch it is in.
pub fn per_minion_files(master: &Master, arguments: &Value) -> Vec<PathBuf> {
    fn configs_in(value: &Value) -> Vec<&str> {
        value.as_str().into_iter().chain(value.children().flat_map(configs_in)).collect()
    }
    let mut paths = Vec::new();
    for config in configs_in(arguments).into_iter().map(|config| master.locate(config)) {
        let Ok(text) = master.files.read_text(&config) else { continue };
        for line in text.lines().filter(|line| ID_SPELLINGS.iter().any(|id| line.contains(id))) {
            let glob = without_jinja(line).replace(COMPUTED, "*");
            let glob = glob.trim().trim_start_matches("- ").trim_matches(['"', '\'']);
            if glob.contains('*') {
                paths.extend(wildcards::expand(&master.files, &config.with_file_name(glob)));
            }
        }
    }
    paths
}

/// The configurations for this minion: those that are listed, and those that `{grains:PATH: {VALUE:
/// files}}` picks.
fn configs(call: &Call) -> Result<Vec<PathBuf>> {
    let environment = call.master.served_environment();
    let name = |config: &Value| match config.as_str() {
        Some(path) => Ok(path.to_owned()),
        None => fail(format!("expected the name of a file, not {}", config.type_name())),
    };
    let mut configs =
        positional(&call.entry.arguments).iter().map(name).collect::<Result<Vec<_>>>()?;
    for (selector, choices) in
        call.entry.arguments.as_map().into_iter().flat_map(|named| named.iter())
    {
        let selector = selector.text();
        let key = selected_key(call, &selector, choices.origin)?;
        let Some(choices) = choices.as_map() else {
            return fail(format!("{selector} takes a dictionary"));
        };
        let for_any = choices.get(ANY_ENVIRONMENT).filter(|_| key.as_str() == Some(environment));
        for config in choices.get(&key).or(for_any).into_iter().flat_map(one_or_many) {
            configs.push(name(config)?.replace(ANY_ENVIRONMENT, environment));
        }
    }
    Ok(configs.iter().map(|config| call.master.locate(config)).collect())
}

/// The value that a selector such as `grains:role` finds, as a key. It is null if there is none.
fn selected_key(call: &Call, selector: &str, origin: Origin) -> Result<Key> {
    let found = match selector.split_once(':') {
        Some(("grains", steps)) => call.grain(steps)?,
        Some(("pillar", steps)) => path::traverse(call.view.pillar, steps.split(':')).cloned(),
        Some(("opts", steps)) => {
            let opts = call.master.opts(call.id(), OptsFor::Source);
            let unset = || {
                master::has_default(steps).then(|| Value::unknown(master::why_unset(steps), origin))
            };
            path::traverse(&opts, steps.split(':')).cloned().or_else(unset)
        }
        _ => return fail(format!("{selector} does not start with grains:, pillar: or opts:")),
    };
    let Some(found) = found else { return Ok(Key::Null) };
    // This fails if the value is unknown or encrypted.
    call.text_of(&found, selector)?;
    match Key::from_value(found.exposed()) {
        Some(key) => Ok(key),
        None => fail(format!("{selector} is {}, which picks no files", found.type_name())),
    }
}

/// The files that a rendered configuration names: as a YAML list, or else one on each line.
fn globs(output: &mut Output) -> diagnostic::Result<Value> {
    let list = output.read_yaml(&SaltYaml).ok().filter(|document| document.as_list().is_some());
    Ok(list.unwrap_or_else(|| output.read_lines().collect()))
}

fn apply_file(call: &mut Call, directory: &Path, path: &Path, stack: &mut Arc<Map>) -> Result<()> {
    let files = &call.master.files;
    let without_jinja = files.parse(path, "salt stack", |bytes, source| {
        let text = utf8(bytes, source)?;
        // Jinja drops the last newline, which a block of text at the end would keep.
        let cut = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
        (!jinja::is_template(text)).then(|| yaml::parse(cut.as_bytes(), source)).transpose()
    })?;
    let document = match without_jinja {
        Some(document) => document,
        None => {
            let templates = StackTemplates { view: call.view, directory, stack };
            templates.render(path, &mut call.reply.cx, |output| output.read_yaml(&SaltYaml))?
        }
    };
    let data = entries_of(&document);
    let mut removals = Vec::new();
    merge::merge(Arc::make_mut(stack), &data, &mut removals)?;
    if call.is_tracing {
        call.layer(files.source(path), &entries_of(&merge::without_markers(&document)));
        for (key, value) in data.iter() {
            let inside =
                removals.iter().filter(|removal| value.any(&|part| part.origin == **removal));
            call.reply
                .notes
                .extend(inside.map(|_| (key.text().as_ref().into(), Note::TookPart(value.origin))));
        }
    }
    Ok(())
}
