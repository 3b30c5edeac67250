//! A play's `vars_files`, whose names can differ from host to host.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Play;
use super::paths::Search;
use crate::ansible::fleet::AnsibleFleet;
use crate::ansible::fold::Fold;
use crate::ansible::loader::VarsFile;
use crate::ansible::precedence::{Owner, Standing, Tier};
use crate::ansible::render::has_template;
use crate::ansible::sources::expected;
use crate::diagnostic::{Diagnostic, Result};
use crate::fleet::{Cx, NodeId};
use crate::value::trace::Note;
use crate::value::{Origin, Source, Value};

/// An entry of `vars_files`, and the file that was found for it.
struct Located {
    name: String,
    at: Origin,
    path: PathBuf,
    is_guess: bool,
}

impl AnsibleFleet {
    pub fn fold_vars_files(
        &self,
        node: Option<NodeId>,
        play: &Play,
        fold: &mut Fold,
    ) -> Result<()> {
        let mut read = Vec::new();
        for item in &play.vars_files {
            for written in item.as_list().unwrap_or(std::slice::from_ref(item)) {
                if self.fold_vars_file(written, node, play, &mut read, fold)? {
                    break;
                }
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

    fn only_on_the_server(&self, name: &str, at: Origin) -> Diagnostic {
        Diagnostic::at(
            at,
            format!("{name} is not in this checkout, and may set variables on the server"),
        )
        .with_help("--map FROM=TO says where a server path is")
        .lacking(self.loader.files.source(name))
    }

    /// Returns whether this settles its item, so that no alternative is tried.
    fn fold_vars_file(
        &self,
        written: &Value,
        node: Option<NodeId>,
        play: &Play,
        read: &mut Vec<Located>,
        fold: &mut Fold,
    ) -> Result<bool> {
        let (standing, files) = (Standing::new(Tier::VarsFiles, Owner::Tier), &self.loader.files);
        let name = match self.vars_file_name(written, node, play, fold) {
            Ok(name) => name,
            Err(cause) => {
                let source = Source::named(written.as_str().unwrap_or_default());
                let gap = Diagnostic::at(
                    written.origin,
                    format!("this file of vars_files is skipped: {}", cause.message),
                );
                fold.file(
                    &standing,
                    &VarsFile::skipped(source, "its name is unknown", gap.lacking(source)),
                );
                return Ok(true);
            }
        };
        let name = name
            .as_str()
            .ok_or_else(|| expected("the name of a file", &name.clone().at(written.origin)))?;
        let directory = &play.beside.directory;
        let under_vars = (!name.starts_with("vars/")).then(|| directory.join("vars"));
        let mut guessed = Cx::default();
        let search = Search { fleet: self, directory, at: written.origin };
        let Some(path) =
            search.first(under_vars.into_iter().chain([directory.clone()]), name, &mut guessed)
        else {
            let source = files.source(directory.join(name));
            if Path::new(source.name().as_str()).is_absolute() {
                fold.cx.gap(self.only_on_the_server(name, written.origin));
            }
            fold.file(&standing, &VarsFile::absent(source));
            return Ok(false);
        };
        fold.cx.absorb(&guessed);
        let is_guess = !guessed.warnings.is_empty();
        read.push(Located {
            name: name.to_owned(),
            at: written.origin,
            path: path.clone(),
            is_guess,
        });
        for file in self.variables_or_list_of_them(&path)? {
            if let (Some(trace), Some(guess)) = (fold.cx.trace(), guessed.warnings.first()) {
                for key in file.data().into_iter().flat_map(|data| data.keys()) {
                    trace.note(
                        key.text().as_ref(),
                        Note::Assumed { text: guess.message.clone(), at: guess.origin },
                    );
                }
            }
            fold.file(&standing, &file);
        }
        Ok(true)
    }

    /// The name sees all that is folded so far, and the extra vars.
    fn vars_file_name(
        &self,
        written: &Value,
        node: Option<NodeId>,
        play: &Play,
        fold: &Fold,
    ) -> Result<Value> {
        if !has_template(written) {
            return Ok(written.clone());
        }
        let mut data = fold.data.whole();
        for extra in self.extra_vars.iter().filter_map(VarsFile::data) {
            self.config.hash_behaviour.value.combine(Arc::make_mut(&mut data), extra);
        }
        self.render_name(written, node, Some(play), &self.loader.unlock(data))
    }

    fn variables_or_list_of_them(&self, path: &Path) -> Result<Vec<VarsFile>> {
        match self.loader.document(path) {
            Ok(document) if document.contents.as_list().is_some() => {
                let source = self.loader.files.source(path);
                document
                    .contents
                    .children()
                    .map(|part| VarsFile::of(source, &document.secrecy.guarded(part)))
                    .collect()
            }
            _ => Ok(vec![self.loader.variables(path)?]),
        }
    }
}
