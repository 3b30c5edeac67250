//! `demo [SYSTEM]`: the explorer on one of the examples, which are built into the program.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use clap::Arg;
use clap::builder::PossibleValuesParser;

use super::arguments::{self, Parsed};
use super::{Command, CommandResult, Format, Session, Verdict, report};
use crate::diagnostic::Diagnostic;
use crate::open::options;
use crate::outside::folder_for;
use crate::systems::SYSTEMS;

pub const DEMO: Command = Command {
    name: "demo",
    about: "Open the explorer on a built-in example, in a temporary folder",
    arguments: || {
        let names = PossibleValuesParser::new(SYSTEMS.iter().map(|system| system.name()));
        let own = [
            Arg::new("SYSTEM")
                .value_parser(names)
                .help("The tool whose example is opened; ansible by default"),
            arguments::valued("unpack", "DIR", "Only write the example into this new directory"),
        ];
        own.into_iter().chain(arguments::for_explorer()).collect()
    },
    formats: &[Format::Text],
    run,
};

struct ExampleFile {
    /// The path below `examples/`.
    path: &'static str,
    is_executable: bool,
    bytes: &'static [u8],
}

/// `build.rs` lists them.
static FILES: &[ExampleFile] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

struct Arguments<'a> {
    system: &'a str,
    unpack_into: Option<&'a str>,
}

impl<'a> Arguments<'a> {
    fn of(parsed: Parsed<'a>) -> Self {
        let first = SYSTEMS.first().map(|system| system.name());
        let system = parsed.value("SYSTEM").or(parsed.value("system")).or(first);
        Self { system: system.unwrap_or_default(), unpack_into: parsed.value("unpack") }
    }
}

fn run(session: &mut Session) -> CommandResult {
    let Arguments { system, unpack_into } = Arguments::of(session.parsed);
    if let Some(directory) = unpack_into {
        fs::create_dir_all(Path::new(directory).parent().unwrap_or(Path::new("")))
            .and_then(|()| fs::create_dir(directory))
            .and_then(|()| unpack(system, Path::new(directory)))
            .map_err(|error| Diagnostic::new(format!("cannot unpack into {directory}: {error}")))?;
        let command = options::shell_line(["whowins".to_owned(), directory.to_owned()]);
        report::note(
            &Diagnostic::new(format!("the example is in {directory}"))
                .with_help(format!("open it: {command}")),
        );
        return Ok(Verdict::Yes);
    }
    // The explorer's header shows the directory's name.
    let name = format!("{system}-demo");
    let folder = folder_for(&name, |folder| unpack(system, &folder.join(&name)))
        .map_err(|failure| Diagnostic::new(failure.to_string()))?;
    super::explore(session.parsed.0, Some(&folder.join(&name).to_string_lossy()))
}

fn unpack(system: &str, directory: &Path) -> io::Result<()> {
    for file in FILES {
        let Ok(inside) = Path::new(file.path).strip_prefix(system) else { continue };
        let path = directory.join(inside);
        fs::create_dir_all(path.parent().unwrap_or(directory))?;
        let mode = if file.is_executable { 0o777 } else { 0o666 };
        fs::File::options()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(path)?
            .write_all(file.bytes)?;
    }
    Ok(())
}
