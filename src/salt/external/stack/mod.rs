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
use crate::salt::master::{self, ANY_ENVIRONMENT, Master, Reader};
use crate::salt::merge::Part;
use crate::salt::render::Plain;
use crate::salt::yaml::{self, SaltYaml};
use crate::salt::{path, wildcards};
use crate::value::trace::{Content, Layer, Note};
use crate::value::{Key, Kind, Map, Value};

const ID_SPELLINGS: [&str; 4] =
    ["minion_id", "__grains__.id", "__grains__['id']", "__grains__[\"id\"]"];

pub fn ask(call: &mut Call) -> Result<Part> {
    let (files, mut stack) = (&call.master.files, Arc::default());
    for config in configs(call)? {
        let source = files.source(&config);
        if !files.is_file(&config) {
            if config.is_absolute() {
                let absent = Diagnostic::new(format!("the master's file {source} is not here"))
                    .lacking(source);
                call.fail_in_part(absent.with_help("--map says where it is").into());
            } else {
                let absent =
                    format!("ext_pillar stack: there is no file {source}; Salt goes on without it");
                call.reply.cx.warn(Diagnostic::at(call.entry.arguments.origin, absent));
            }
            continue;
        }
        call.reply.source.get_or_insert(source);
        let directory = config.parent().unwrap_or(Path::new(""));
        let listed = Plain { job: call.job, directory, stack: &stack }.render(
            &config,
            &mut call.reply.cx,
            globs,
        )?;
        for glob in listed.children().filter(|glob| !matches!(glob.kind, Kind::Unknown(_))) {
            let Some(glob) = glob.as_str() else {
                let kind = if glob.has_secret() { "a secret" } else { glob.type_name() };
                return Err(Diagnostic::at(
                    glob.origin,
                    format!("expected the name of a file, not {kind}"),
                )
                .into());
            };
            let paths = wildcards::expand(files, &directory.join(glob));
            let is_a_name = !has_wildcards(glob)
                && !glob.trim().is_empty()
                && !glob.trim_start().starts_with('#');
            if paths.is_empty() && is_a_name && call.is_tracing {
                call.add_layer(Layer::new("", files.source(directory.join(glob)), Content::NoFile));
            }
            paths.iter().try_for_each(|path| apply(call, directory, path, &mut stack))?;
        }
    }
    Ok(Part::new(stack))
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

/// Those that are listed, or those that `{grains:PATH: {VALUE: files}}` picks.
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
        let found = match selector.split_once(':') {
            Some(("grains", steps)) => call.grain(steps)?,
            Some(("pillar", steps)) => path::traverse(call.job.pillar, steps.split(':')).cloned(),
            Some(("opts", steps)) => {
                let unset = || {
                    master::has_default(steps)
                        .then(|| Value::unknown(master::unset(steps), choices.origin))
                };
                path::traverse(&call.master.opts(call.id(), Reader::Source), steps.split(':'))
                    .cloned()
                    .or_else(unset)
            }
            _ => return fail(format!("{selector} does not start with grains:, pillar: or opts:")),
        };
        if let Some(found) = &found {
            call.text_of(found, &selector)?;
        }
        let key = found
            .as_ref()
            .map_or(Ok(Key::Null), |found| Key::from_value(found.exposed()).ok_or(found));
        let key = key.or_else(|found| {
            fail(format!("{selector} is {}, which picks no files", found.type_name()))
        })?;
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

/// A YAML list, or else one on each line.
fn globs(output: &mut Output) -> diagnostic::Result<Value> {
    let list = output.read_yaml(&SaltYaml).ok().filter(|document| document.as_list().is_some());
    Ok(list.unwrap_or_else(|| output.read_lines().collect()))
}

fn apply(call: &mut Call, directory: &Path, path: &Path, stack: &mut Arc<Map>) -> Result<()> {
    let files = &call.master.files;
    let without_jinja = files.parse(path, "salt stack", |bytes, source| {
        let text = utf8(bytes, source)?;
        // Jinja drops the last newline, which a block of text at the end would keep.
        let cut = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
        (!jinja::is_template(text)).then(|| yaml::parse(cut.as_bytes(), source)).transpose()
    })?;
    let (plain, read) = (Plain { job: call.job, directory, stack }, |output: &mut Output| {
        output.read_yaml(&SaltYaml)
    });
    let document =
        without_jinja.map_or_else(|| plain.render(path, &mut call.reply.cx, read), Ok)?;
    let (data, mut removals) = (entries_of(&document), Vec::new());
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
