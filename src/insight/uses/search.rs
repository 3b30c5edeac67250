//! The project's files, read once and searched for several keys. A file is parsed only if its bytes
//! could hold what is looked for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{IndexedFile, Spot};
use crate::fleet::references::{NamedFile, References, holds};
use crate::parallel::{self, ParallelIterator};
use crate::project::Memo;

pub struct Search<'a> {
    pub references: &'a dyn References,
    /// Sorted by path.
    contents: Vec<(PathBuf, Arc<[u8]>)>,
    /// A chain and a limit ask for the readers of one template many times.
    readers: Memo<PathBuf, Vec<(IndexedFile, usize)>>,
}

impl<'a> Search<'a> {
    pub fn new(references: &'a dyn References) -> Self {
        let read = |path: PathBuf| {
            let bytes = references.snapshot().read(&path).ok()?.bytes;
            Some((path, bytes))
        };
        let mut contents: Vec<_> = parallel::over(references.files()).filter_map(read).collect();
        contents.sort_by(|(one, _), (other, _)| one.as_os_str().cmp(other.as_os_str()));
        Self { references, contents, readers: Memo::default() }
    }

    /// The files that could use or define a top-level key, by a computed name too.
    pub fn naming(&self, key: &str) -> Vec<IndexedFile> {
        self.files_where(|_, bytes| self.references.may_name(bytes, key))
    }

    /// The files in which a top-level key could be written out.
    pub fn spelling(&self, key: &str) -> Vec<IndexedFile> {
        let word = key.rsplit("::").next().unwrap_or(key);
        self.files_where(|_, bytes| holds(bytes, word))
    }

    pub fn files_where(&self, is_wanted: impl Fn(&Path, &[u8]) -> bool + Sync) -> Vec<IndexedFile> {
        let wanted = parallel::over(&self.contents).filter(|(path, bytes)| is_wanted(path, bytes));
        wanted.map(|(path, _)| IndexedFile::read(self.references, path)).collect()
    }

    /// The places that have a template rendered, each as a file and an offset. Where files in several
    /// directories name it, those nearest to it count.
    pub fn readers_of(&self, template: &Path) -> Vec<(IndexedFile, usize)> {
        self.readers.get_or_make(template, || self.find_readers(template))
    }

    fn find_readers(&self, template: &Path) -> Vec<(IndexedFile, usize)> {
        let text = template.to_string_lossy();
        let name = template.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.split('.').find(|part| !part.is_empty()).unwrap_or_default();
        let is_template =
            |file: &&NamedFile| file.layout.is_some() && file.start_in(&text).is_some();
        let readers = |files: Vec<IndexedFile>, is_taken: &dyn Fn(&NamedFile) -> bool| {
            let mut found = Vec::new();
            for file in files.into_iter().filter(|file| file.path != template) {
                let named =
                    file.found.named_files.iter().filter(is_template).filter(|it| is_taken(it));
                found.extend(named.map(|named| (file.clone(), named.offset)));
            }
            found
        };
        // A role or a module keeps its templates beside the code that names them.
        let home = template.ancestors().filter(|above| above.ends_with("templates")).last();
        let home = home.and_then(Path::parent).filter(|home| !home.as_os_str().is_empty());
        let at_home = |path: &Path| home.is_some_and(|home| is_below(path, home));
        let near = self.files_where(|path, bytes| at_home(path) && holds(bytes, stem));
        let mut found = readers(near, &NamedFile::is_specific);
        if found.is_empty() {
            let all = self.files_where(|_, bytes| holds(bytes, &name));
            found = readers(all, &|named| named.name.ends_with(&*name));
            found.retain(|(file, _)| !self.has_own(file, &name, template));
        }
        if found.is_empty() {
            let with_home = self.files_where(|path, bytes| {
                let top = template.parent().and_then(Path::parent).unwrap_or(Path::new(""));
                is_below(path, home.unwrap_or(top)) && holds(bytes, "template")
            });
            found = readers(with_home, &|_| true);
        }
        found
    }

    /// Whether the role of a reader has a template of this name, other than the one that is asked
    /// about.
    fn has_own(&self, reader: &IndexedFile, name: &str, asked: &Path) -> bool {
        let own = reader
            .path
            .parent()
            .and_then(Path::parent)
            .map(|home| home.join("templates").join(name));
        own.is_some_and(|own| own != asked && self.references.snapshot().is_file(own))
    }

    /// Where code spells the parameter that a key sets, sorted.
    pub fn parameter_spots(&self, key: &str) -> Vec<Spot> {
        let mut spots = Vec::new();
        for (path, bytes) in self.references.parameter_spellings(key) {
            let Ok((contents, source)) = self.references.snapshot().bytes(&path) else { continue };
            let line = memchr::memchr_iter(b'\n', &contents[..bytes.start]).count() + 1;
            spots.push(Spot { at: source.line(line as u32), path, bytes });
        }
        spots.sort_by(|one, other| {
            (&one.path, one.bytes.start).cmp(&(&other.path, other.bytes.start))
        });
        spots
    }
}

/// `Path::starts_with` for paths in their one spelling, and many times as quick.
fn is_below(path: &Path, directory: &Path) -> bool {
    let directory = directory.as_os_str().as_encoded_bytes();
    let rest = path.as_os_str().as_encoded_bytes().strip_prefix(directory);
    directory.is_empty() || rest.is_some_and(|rest| rest.starts_with(b"/"))
}
