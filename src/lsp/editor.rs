//! The client: what it can do, the files that it has open, and its addresses for files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use gen_lsp_types::{TextDocumentContentChangeEvent as Change, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::text::{Encoding, Lines};
use crate::project::{Buffers, normalize, real_place};
use crate::value::Text;

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A clone is cheap, and is the client as it was at that moment.
#[derive(Clone)]
pub struct Editor {
    pub encoding: Encoding,
    pub abilities: Abilities,
    root: Option<Root>,
    /// By the absolute path that `place_of` gives.
    documents: BTreeMap<PathBuf, Document>,
}

#[derive(Clone, Copy)]
pub struct Abilities {
    pub shows_documents: bool,
    pub refreshes_hints: bool,
    /// It has named the formats that it shows in a hover, and Markdown is none of them.
    pub lacks_markdown: bool,
}

/// The workspace's root. The client may know it by way of a link.
#[derive(Clone)]
struct Root {
    as_given: PathBuf,
    real: PathBuf,
}

#[derive(Clone)]
pub struct Document {
    pub uri: Uri,
    pub text: Text,
}

impl Editor {
    pub fn new(root: Option<&Uri>, encoding: Encoding, abilities: Abilities) -> Self {
        let root = root.and_then(path_in).map(|it| Root { real: real_place(&it), as_given: it });
        Self { encoding, abilities, root, documents: BTreeMap::new() }
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_ref().map(|root| root.real.as_path())
    }

    /// The absolute path of the file at an address. Links inside the workspace are not followed.
    pub fn place_of(&self, uri: &Uri) -> Option<PathBuf> {
        let path = path_in(uri)?;
        let in_root = |root: &Root| Some(root.real.join(path.strip_prefix(&root.as_given).ok()?));
        Some(self.root.as_ref().and_then(in_root).unwrap_or_else(|| real_place(&path)))
    }

    /// The address by which the client knows the file at an absolute path.
    pub fn uri_of(&self, place: &Path) -> Uri {
        if let Some(document) = self.document(place) {
            return document.uri.clone();
        }
        let in_root = |root: &Root| Some(root.as_given.join(place.strip_prefix(&root.real).ok()?));
        let path = self.root.as_ref().and_then(in_root).unwrap_or_else(|| place.to_owned());
        Uri(format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED)))
    }

    /// The open document of a file, under this name or another.
    pub fn document(&self, place: &Path) -> Option<&Document> {
        self.documents.get(place).or_else(|| {
            let namesakes =
                self.documents.iter().filter(|(it, _)| it.file_name() == place.file_name());
            namesakes.into_iter().find(|(it, _)| real_place(it) == real_place(place)).map(|it| it.1)
        })
    }

    pub fn buffers(&self) -> Buffers {
        self.documents.iter().map(|(place, it)| (place.clone(), it.text.clone())).collect()
    }

    pub fn open(&mut self, uri: Uri, text: Text) {
        if let Some(place) = self.place_of(&uri) {
            self.documents.insert(place, Document { uri, text });
        }
    }

    pub fn close(&mut self, uri: &Uri) {
        self.documents.retain(|_, document| document.uri != *uri);
    }

    pub fn change(&mut self, uri: &Uri, changes: Vec<Change>) {
        let Some(document) = self.documents.values_mut().find(|it| it.uri == *uri) else { return };
        for change in changes {
            document.text = match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => whole.text.into(),
                Change::TextDocumentContentChangePartial(part) => {
                    let lines = Lines::new(document.text.clone(), self.encoding);
                    let start = lines.offset(part.range.start);
                    let end = lines.offset(part.range.end).max(start);
                    [&lines.text[..start], &part.text, &lines.text[end..]].concat().into()
                }
            };
        }
    }
}

/// The path in an address, if that is one of a file on this machine.
fn path_in(uri: &Uri) -> Option<PathBuf> {
    let rest = uri.0.strip_prefix("file:")?;
    let path =
        rest.strip_prefix("//").map_or(rest, |it| it.strip_prefix("localhost").unwrap_or(it));
    let path = PathBuf::from(OsString::from_vec(percent_decode_str(path).collect()));
    path.is_absolute().then(|| normalize(&path))
}
