//! A play's `vars_files`, whose names can differ from host to host.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::active::ActivePlay;
use super::paths::PathSearch;
use super::roles::PublicRoles;
use crate::ansible::dialect::{as_items, expected, has_template};
use crate::ansible::loader::{Loader, VarsFile};
use crate::ansible::precedence::Tier;
use crate::ansible::variables::{Fold, LayerPosition, LayerSet, VariableStack};
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::value::trace::Note;
use crate::value::{NodeData, Origin, Source, Value};

/// An entry of `vars_files`, and the file that was read for it.
struct ReadEntry {
    name: String,
    at: Origin,
    path: PathBuf,
    /// Whether the name is a path on the server, which was matched to the file by its tail.
    is_guess: bool,
}

/// What became of one name in `vars_files`.
enum Attempt {
    Read(ReadEntry),
    NameUnknown,
    Absent,
}

impl ActivePlay<'_> {
    /// Reads the play's `vars_files` for a task, weakest first. Their names can use the defaults of
    /// these roles, the layers of the host and the play's `vars`.
    pub fn vars_files(
        &self,
        roles: &PublicRoles,
        node: Option<NodeId>,
        host_layers: &[Arc<NodeData>],
        cx: &mut Cx,
    ) -> Result<Vec<LayerSet>> {
        let behaviour = self.renderer.project().config().hash_behaviour.value;
        let mut variables = self.defaults_of(&[&self.play.public_roles, roles]);
        for layer in host_layers {
            variables.push_host(layer);
        }
        variables.push(self.play.variables.data());
        let mut fold = Fold::listing(behaviour, cx);
        self.fold_vars_files_over(variables, node, &mut fold)?;
        Ok(fold.into_layers().into_iter().map(LayerSet::of_layer).collect())
    }

    pub(super) fn fold_vars_files(&self, node: Option<NodeId>, fold: &mut Fold) -> Result<()> {
        // The fold lacks the roles' defaults where the play is seen without its roles.
        let mut variables = self.defaults_of(&[&self.play.public_roles]);
        if self.play.has_templated_vars_files() {
            variables.push(&fold.variables());
        }
        self.fold_vars_files_over(variables, node, fold)
    }

    fn defaults_of(&self, roles: &[&PublicRoles]) -> VariableStack {
        let behaviour = self.renderer.project().config().hash_behaviour.value;
        let mut variables = VariableStack::new(behaviour);
        for defaults in roles.iter().flat_map(|it| it.sets(Tier::RoleDefaults, behaviour)) {
            variables.push(defaults.data());
        }
        variables
    }

    /// A name can use `variables`, and those of the files before it.
    fn fold_vars_files_over(
        &self,
        mut variables: VariableStack,
        node: Option<NodeId>,
        fold: &mut Fold,
    ) -> Result<()> {
        let mut read = Vec::new();
        for item in &self.play.vars_files {
            // An item that is a list names alternatives, of which the first that exists counts.
            for written in as_items(item) {
                match self.fold_vars_file(written, &mut variables, node, fold)? {
                    Attempt::Absent => continue,
                    Attempt::Read(entry) => read.push(entry),
                    Attempt::NameUnknown => {}
                }
                break;
            }
        }
        // Two files on the server are never one here, so the guess for one of them is wrong.
        for guessed in read.iter().filter(|file| file.is_guess) {
            if read.iter().any(|other| other.path == guessed.path && other.name != guessed.name) {
                fold.cx.gap(self.only_on_the_server(&guessed.name, guessed.at));
            }
        }
        Ok(())
    }

    fn fold_vars_file(
        &self,
        written: &Value,
        variables: &mut VariableStack,
        node: Option<NodeId>,
        fold: &mut Fold,
    ) -> Result<Attempt> {
        let project = self.renderer.project();
        let position = LayerPosition::of(Tier::VarsFiles);
        let at = written.origin;
        let name = match self.vars_file_name(written, node, variables) {
            Ok(name) => name,
            Err(cause) => {
                let source = Source::named(written.as_str().unwrap_or_default());
                let message = format!("this file of vars_files is skipped: {}", cause.message);
                let gap = Diagnostic::at(at, message).lacking(source);
                fold.file(&position, &VarsFile::skipped(source, "its name is unknown", gap));
                return Ok(Attempt::NameUnknown);
            }
        };
        let name =
            name.as_str().ok_or_else(|| expected("the name of a file", &name.clone().at(at)))?;
        let directory = &self.play.base_dir.path;
        let under_vars = (!name.starts_with("vars/")).then(|| directory.join("vars"));
        let directories = under_vars.into_iter().chain([directory.clone()]);
        let mut search_cx = Cx::default();
        let search = PathSearch { project, directory, at };
        let Some(path) = search.first(directories, name, &mut search_cx) else {
            let source = project.files().source(directory.join(name));
            if Path::new(source.name().as_str()).is_absolute() {
                fold.cx.gap(self.only_on_the_server(name, at));
            }
            fold.file(&position, &VarsFile::absent(source));
            return Ok(Attempt::Absent);
        };
        fold.cx.absorb(&search_cx);
        let guess = search_cx.warnings.first();
        for file in read_variables(project.loader(), &path)? {
            if let (Some(trace), Some(guess), Some(data)) = (fold.cx.trace(), guess, file.data()) {
                for key in data.keys() {
                    let note = Note::Assumed { text: guess.message.clone(), at: guess.origin };
                    trace.note(key.text().as_ref(), note);
                }
            }
            fold.file(&position, &file);
            if let Some(data) = fold.cx.tried(file.source, file.data().cloned()) {
                variables.push(&data);
            }
        }
        Ok(Attempt::Read(ReadEntry { name: name.to_owned(), at, path, is_guess: guess.is_some() }))
    }

    /// Renders the name with these variables, and the extra vars over them.
    fn vars_file_name(
        &self,
        written: &Value,
        node: Option<NodeId>,
        variables: &VariableStack,
    ) -> Result<Value> {
        if !has_template(written) {
            return Ok(written.clone());
        }
        let mut variables = variables.clone();
        variables.push(self.play.library.extra_vars().data());
        self.render_name(written, node, variables)
    }

    fn only_on_the_server(&self, name: &str, at: Origin) -> Diagnostic {
        let message =
            format!("{name} is not in this checkout, and may set variables on the server");
        Diagnostic::at(at, message)
            .with_help("--map FROM=TO says where a server path is")
            .lacking(self.renderer.project().files().source(name))
    }
}

/// Reads a file that holds a dictionary of variables or, unlike `group_vars`, a list of them.
fn read_variables(loader: &Loader, path: &Path) -> Result<Vec<VarsFile>> {
    match loader.document(path) {
        Ok(document) if document.contents.as_list().is_some() => {
            let source = loader.files().source(path);
            let parts = document.contents.children();
            parts.map(|part| VarsFile::of(source, &document.secrecy.protect(part))).collect()
        }
        _ => Ok(vec![loader.variables(path)?]),
    }
}
