//! The Puppet that is installed on this machine, as the compiler in place of our own.

use std::path::Path;

use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, Options};
use crate::format::json::{self, Flavor};
use crate::format::write::json::{Layout, to_string};
use crate::hiera::{HieraFleet, Node};
use crate::outside::{Outside, Program};
use crate::project::{Snapshot, utf8};
use crate::value::{Origin, Secrets, Source, Value, record};

pub const USE_PUPPET: &str = "use-puppet";

const DRIVER: &str = include_str!("compile.rb");
/// The Ruby that Puppet's and OpenVox's own packages bring along. Other packages use the system's.
const BUNDLED_RUBY: &str = "/opt/puppetlabs/puppet/bin/ruby";

pub struct InstalledPuppet {
    files: Snapshot,
    outside: Outside,
}

impl InstalledPuppet {
    /// It is `None` unless the options ask for it.
    pub fn of(files: &Snapshot, options: &Options, outside: &Outside) -> Result<Option<Self>> {
        if !options.has(USE_PUPPET) {
            return Ok(None);
        }
        let refuse = |why: &str| Err(Diagnostic::new(format!("--{USE_PUPPET} {why}")));
        if options.is_explored {
            return refuse("is for the command line alone, since Puppet cannot follow edits");
        }
        if !outside.consent().exec {
            return refuse("needs --allow-exec, since Puppet runs the project's Ruby");
        }
        if options.secrets() == Secrets::Masked {
            return refuse("needs --reveal, since a catalog does not tell which texts were secret");
        }
        match ["catalog", "map", "overlay"].into_iter().find(|name| options.has(name)) {
            Some(name) => refuse(&format!("does not go with --{name}")),
            None => Ok(Some(Self { files: files.clone(), outside: outside.clone() })),
        }
    }

    /// Has the node compiled, and gives its catalog as Puppet writes it.
    pub fn catalog(&self, hiera: &HieraFleet, node: &Node, cx: &mut Cx) -> Result<Value> {
        if !node.has_all_facts {
            let message = format!("Puppet cannot compile {} without its facts", node.name);
            return Err(Diagnostic::new(message).with_help("give --facts-dir or --puppetdb"));
        }
        // The copy of a revision lacks what git ignores, such as installed modules.
        let path = |path: &Path| {
            let place = self.files.store().real_place(path).unwrap_or_else(|| path.to_owned());
            Value::from(&*place.to_string_lossy())
        };
        let global_config = hiera.global_config_for_puppet(node, cx)?;
        let request = record([
            ("name", Some(node.name.clone().into())),
            ("facts", Some(node.facts.clone().into())),
            ("trusted", Some(node.trusted.clone().into())),
            ("environment", Some(node.environment.clone())),
            ("manifest", Some(path(hiera.manifest()))),
            ("module_path", Some(hiera.module_path().iter().map(|it| path(it)).collect())),
            ("global_config", global_config.map(|source| source.name().into())),
        ]);
        let answer = self.ask(&request)?;
        if let Some(error) = answer.get("error") {
            let message = error.get("message").and_then(Value::as_str).unwrap_or_default();
            return Err(Diagnostic { origin: place_of(error), ..Diagnostic::new(message) });
        }
        if let Some(at) = hiera.server().classifier() {
            let message = "the classes and variables of the external node classifier are not known";
            cx.gap(Diagnostic::at(at, message).cannot_know());
        }
        if answer.get("collects_exports").is_some() {
            let message = "exported resources are collected, and only PuppetDB has those";
            cx.gap(Diagnostic::new(message).cannot_know());
        }
        Ok(answer)
    }

    fn ask(&self, request: &Value) -> Result<Value> {
        let ruby = if Path::new(BUNDLED_RUBY).exists() { BUNDLED_RUBY } else { "ruby" };
        let program = Program::in_project(ruby, &self.files)
            .arguments(["-e", DRIVER])
            .input(to_string(request, Secrets::Revealed, Layout::Compact).into_bytes())
            .shown_as("Puppet's Ruby");
        let output = self.outside.run(&program).result;
        let output = output.map_err(|failure| Diagnostic::new(failure.to_string()))?;
        if let Some(complaint) = output.complaint() {
            return Err(Diagnostic::new(format!("{} {complaint}", program.shown())));
        }
        let source = Source::named("Puppet's catalog");
        json::parse(utf8(&output.stdout, source)?, source, Flavor::Ruby)
    }
}

fn place_of(error: &Value) -> Option<Origin> {
    let line = u32::try_from(error.get("line")?.as_int()?).ok()?;
    Some(Source::file(error.get("file")?.as_str()?).line(line))
}
