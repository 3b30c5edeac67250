//! Templates and files of modules.

use std::path::{Path, PathBuf};

use super::{Args, Function, MANY, compiling, shape};
use crate::erb;
use crate::puppet::data::{Flow, Stop, Unknown, Val, fail, flatten};
use crate::puppet::eval::{Compiler, Printed, Sight};
use crate::puppet::syntax;

pub const ALL: &[Function] = &[
    compiling("epp", 1..=2, epp),
    compiling("inline_epp", 1..=2, |it, args| {
        let template =
            it.pay_for(args.get(0)).and_then(|()| Ok(syntax::template(args.text(0)?, args.at)?))?;
        it.environment.validate(template.expressions())?;
        it.render_template(&template, Sight::Caller, Printed::new(it.detail()), args)
    }),
    compiling("template", 1..=MANY, template),
    compiling("inline_template", 1..=MANY, inline_template),
    compiling("generate", 1..=MANY, |it, args| Ok(it.ruby_function(args).into_text())),
    shape("binary_file", 1..=1, |_| Err(Stop::NotModelled)),
    compiling("file", 1..=MANY, file),
    compiling("find_file", 1..=MANY, |it, args| find(it, "files", args)),
    compiling("find_template", 1..=MANY, |it, args| find(it, "templates", args)),
    compiling("module_directory", 1..=MANY, |it, args| {
        let home = flatten(&args.values)
            .iter()
            .find_map(|name| it.environment.modules.get(name.as_text()?));
        Ok(home.map_or(Val::Undef, |home| absolute(it, home)))
    }),
];

/// The first of the names that is a file. One outside the modules could be there only on the server.
pub fn locate(
    compiler: &mut Compiler,
    names: &[Val],
    part: &'static str,
    args: &Args,
) -> Flow<Option<PathBuf>> {
    for name in flatten(names) {
        let Val::Str(name) = name.known()? else { return args.wrong(0, "a file's name") };
        if let Some(path) = compiler.environment.module_file(name, part) {
            return Ok(Some(path));
        }
        let module = name.split('/').next().unwrap_or_default();
        if compiler.environment.lacks(module) {
            compiler.of_missing_module(format!("file {name}"), module, args.at).known()?;
        } else if name.starts_with('/') {
            compiler.unknown(format!("file {name}"), args.at, "is not in the project").known()?;
        }
    }
    Ok(None)
}

pub fn absolute(compiler: &Compiler, path: &Path) -> Val {
    Val::text(compiler.environment.files.absolute(path).to_string_lossy())
}

/// `/dev/null` is the usual last resort.
fn file(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let names = args.values.strip_suffix(&[Val::text("/dev/null")]);
    match locate(compiler, names.unwrap_or(&args.values), "files", args)? {
        Some(path) => Ok(match compiler.environment.files.read_text(&path) {
            Ok(text) => Val::text(text),
            Err(error) => compiler.unknown(
                format!("file {}", path.display()),
                args.at,
                &format!("is no text: {}", error.message),
            ),
        }),
        None if names.is_some() => Ok(Val::text("")),
        None => fail(format!("there is no file {}", args.get(0))),
    }
}

fn find(compiler: &mut Compiler, part: &'static str, args: &Args) -> Flow<Val> {
    Ok(locate(compiler, &args.values, part, args)?
        .map_or(Val::Undef, |path| absolute(compiler, &path)))
}

pub fn epp(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let name = args.text(0)?;
    let names = [Val::text(name), Val::text(format!("{name}.epp"))];
    let Some(path) = locate(compiler, &names, "templates", args)? else {
        return fail(format!("there is no template {name}"));
    };
    let template = compiler.environment.template_at(&path)?;
    let mut printed = Printed::new(compiler.detail());
    let source = compiler.environment.files.source(&path);
    compiler.note_file(source);
    printed.enter_template(name, source);
    compiler.render_template(&template, Sight::Global, printed, args)
}

fn template(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let mut printed = Printed::new(compiler.detail());
    for given in flatten(&args.values) {
        let Val::Str(name) = given.known()? else { return args.wrong(0, "a template's name") };
        let label = || format!("template {name}");
        let why = match locate(compiler, std::slice::from_ref(&given), "templates", args) {
            Ok(None) => return fail(format!("there is no {}", label())),
            Ok(Some(path)) => {
                let file = compiler.environment.erb_file(name, &path);
                compiler.note_file(file.source);
                printed.enter_template(name, file.source);
                match &file.template {
                    Ok(template) => {
                        compiler.render_erb_file(file, template, &mut printed, args.at)?;
                        continue;
                    }
                    Err(error) if error.is_failure() => return Err(error.clone().into()),
                    Err(error) => {
                        let why = format!("is not read: {}", error.message);
                        compiler.unknown(label(), args.at, &why)
                    }
                }
            }
            Err(Stop::Unknown(_)) => Unknown::value(label()),
            Err(stop) => return Err(stop),
        };
        printed.add(&why, args.at, Vec::new(), &compiler.texts)?;
    }
    printed.into_value(&mut compiler.texts)
}

fn inline_template(compiler: &mut Compiler, args: &Args) -> Flow<Val> {
    let mut printed = Printed::new(compiler.detail());
    for (index, text) in args.values.iter().enumerate() {
        compiler.pay_for(text)?;
        if let Val::Unknown(cause) = text {
            printed.add(&cause.text(), args.at, Vec::new(), &compiler.texts)?;
        } else {
            let template = erb::parse(args.text(index)?, args.at)?;
            compiler.render_erb(&template, "function inline_template", &mut printed, args.at)?;
        }
    }
    printed.into_value(&mut compiler.texts)
}
