//! Facts files in each of their usual wrappings, and the directory that holds them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::FactsSource;
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json::{self, Flavor};
use crate::format::yaml::{self, psych::Psych};
use crate::hiera::data::BYTE_ORDER_MARK;
use crate::parallel::{self, ParallelIterator};
use crate::project::{Kind, Recent, Snapshot, utf8};
use crate::value::{Map, Source, Text, Value};

/// Of two files for one node, the earlier extension counts.
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// In a directory with more files, one whose name has a dot before its extension is taken for a
/// node's without a look inside, so that listing the nodes does not read them all.
const MAX_FILES_LOOKED_INTO: usize = 2_000;

type FileContents = (Source, Arc<[u8]>);

thread_local! {
    /// The facts files that this thread parsed last. Without it, `diff` on 10,000 nodes takes 1.16
    /// times as long.
    static RECENT_FACTS: Recent<FileContents, Arc<NodeFacts>> = const { Recent::new() };
}

/// What one file, or one entry of an inventory, says of a node.
pub struct NodeFacts {
    pub certname: Value,
    /// The facts, with `clientcert` and without `trusted`.
    pub facts: Arc<Map>,
    pub trusted: Option<Arc<Map>>,
    pub environment: Option<Value>,
}

pub struct FactsDirectory {
    pub files: Snapshot,
    pub path: PathBuf,
}

impl NodeFacts {
    /// Reads bare facts, or those that Puppet (`values`) or PuppetDB (`facts`) has wrapped. `name`
    /// is the certname if the document gives none.
    fn read(document: Value, name: &str) -> Result<Self> {
        let wrapped = ["values", "facts"].into_iter().find_map(|key| document.get(key)?.as_map());
        let in_wrapper = |key| wrapped.and_then(|_| document.get(key)).cloned();
        let outer_trusted = in_wrapper("trusted");
        let outer_certname = in_wrapper("certname");
        let outer_name = in_wrapper("name");
        let environment = in_wrapper("environment");
        let Some(mut facts) = wrapped.or(document.as_map()).cloned() else {
            let message = format!("facts must be a hash, not {}", document.type_name());
            return Err(Diagnostic::at(document.origin, message));
        };
        let source = document.origin.source;
        // With no second owner, the facts are changed below without a copy.
        drop(document);

        let mut inner_trusted = None;
        if facts.contains_key("trusted") {
            inner_trusted = Arc::make_mut(&mut facts).shift_remove("trusted");
        }
        let trusted = outer_trusted.iter().chain(&inner_trusted).find_map(Value::as_map).cloned();

        let is_text = |value: &Value| value.as_str().is_some();
        let in_trusted = trusted.as_ref().and_then(|trusted| trusted.get("certname"));
        let certnames =
            [in_trusted, outer_certname.as_ref(), outer_name.as_ref(), facts.get("clientcert")];
        let certname = certnames.into_iter().flatten().find(|name| is_text(name)).cloned();
        let certname = certname.unwrap_or_else(|| Value::text(name, source.whole()));
        if !facts.contains_key("clientcert") {
            let key = arcstr::literal!("clientcert").into();
            Arc::make_mut(&mut facts).insert(key, certname.clone());
        }
        Ok(Self { certname, facts, trusted, environment: environment.filter(is_text) })
    }
}

/// The nodes in a list of PuppetDB's inventory entries.
pub fn inventory(entries: &[Value]) -> Result<Vec<(Text, FactsSource)>> {
    let nodes = entries.iter().map(|entry| {
        let name = entry.get("certname").and_then(Value::as_str);
        let name = name
            .ok_or_else(|| Diagnostic::at(entry.origin, "this inventory entry has no certname"))?;
        Ok((name.into(), FactsSource::Parsed(NodeFacts::read(entry.clone(), name)?.into())))
    });
    nodes.collect()
}

impl FactsDirectory {
    /// Every node of the directory. Those with a file of their own come before those in a list.
    pub fn nodes(&self) -> Result<Vec<(Text, FactsSource)>> {
        let listing = self.files.list(&self.path).ok_or_else(|| {
            Diagnostic::new(format!(
                "--facts-dir: there is no directory {}",
                self.files.source(&self.path)
            ))
        })?;
        let entries = listing
            .entries()
            .iter()
            .filter(|entry| entry.kind == Kind::File && !entry.name.starts_with('.'));
        let named = entries.filter_map(|entry| Some((split_name(&entry.name)?, entry.is_link)));
        let named: Vec<_> = named.collect();
        let is_small = named.len() <= MAX_FILES_LOOKED_INTO;
        let (lists, own): (Vec<_>, Vec<_>) =
            parallel::over(named).partition(|((name, extension), _)| {
                (is_small || !name.contains('.')) && self.holds_a_list(&self.file(name, extension))
            });
        let own = own.into_iter().map(|((name, extension), is_link)| {
            (name.into(), FactsSource::File { extension, is_link })
        });
        let mut nodes: Vec<_> = own.collect();
        for ((name, extension), _) in lists {
            let document = self.files.parse(
                self.file(name, extension),
                "inventory entries",
                |bytes, source| document(bytes, source, extension),
            )?;
            nodes.extend(inventory(document.as_list().unwrap_or_default())?);
        }
        Ok(nodes)
    }

    /// The node's own file, found without a listing.
    pub fn find(&self, name: &str) -> Option<FactsSource> {
        let is_there =
            |extension: &&str| self.files.probe(self.file(name, extension)) == Kind::File;
        let extension = EXTENSIONS
            .into_iter()
            .filter(|_| !name.contains('/') && !name.starts_with('.'))
            .find(is_there)?;
        (!self.holds_a_list(&self.file(name, extension)))
            // Only a listing tells whether it is a link, so it is taken for one.
            .then_some(FactsSource::File { extension, is_link: true })
    }

    /// The path of a node's facts file.
    pub fn file(&self, name: &str, extension: &str) -> PathBuf {
        self.path.join([name, ".", extension].concat())
    }

    /// The name of the node that a file of this directory is named for.
    pub fn owner<'a>(&self, path: &'a Path) -> Option<&'a str> {
        let name = path.file_name().filter(|_| path.parent() == Some(&self.path))?;
        Some(split_name(name.to_str()?)?.0)
    }

    /// Parses a node's own file. Only the last few are kept, so that a large fleet's facts take no
    /// more memory than their text.
    pub fn read_node(&self, name: &str, extension: &str) -> Result<Arc<NodeFacts>> {
        let (bytes, source) = self.files.bytes(self.file(name, extension))?;
        let read = |(source, bytes): &mut FileContents| {
            let document = document(bytes, *source, extension)?;
            if document.as_list().is_some() {
                let message = "this file is named for one node, but holds a list";
                let help = "give a list of nodes a name without a dot, such as inventory.json";
                return Err(Diagnostic::at(document.origin, message).with_help(help));
            }
            NodeFacts::read(document, name).map(Arc::new)
        };
        RECENT_FACTS.with(|recent| recent.get_or_read((source, bytes), read))
    }

    /// Whether the file is a list of nodes, judged by its first line with content.
    fn holds_a_list(&self, path: &Path) -> bool {
        let Ok(contents) = self.files.read(path) else { return false };
        let text = decoded(&contents.bytes);
        let lines = text
            .split(|byte| *byte == b'\n')
            .map(|line| line.strip_prefix(b"---").unwrap_or(line).trim_ascii());
        let first = lines.into_iter().find(|line| !matches!(line, [] | [b'#' | b'%', ..]));
        matches!(first, Some([b'[', ..] | [b'-'] | [b'-', b' ', ..]))
    }
}

/// The node's name and the extension, if the extension is that of a facts file.
fn split_name(file_name: &str) -> Option<(&str, &'static str)> {
    let (name, extension) = file_name.rsplit_once('.')?;
    Some((name, EXTENSIONS.into_iter().find(|known| *known == extension)?))
}

fn document(bytes: &[u8], source: Source, extension: &str) -> Result<Value> {
    let bytes = decoded(bytes);
    let text = utf8(&bytes, source)?;
    if extension == "json" {
        json::parse(text, source, Flavor::Ruby)
    } else {
        yaml::parse(&bytes, source, &Psych::Facts)
    }
}

/// The text as UTF-8 without a byte-order mark. PowerShell saves the output of `facter` as UTF-16.
fn decoded(bytes: &[u8]) -> Cow<'_, [u8]> {
    match bytes {
        [0xff, 0xfe, rest @ ..] => {
            let units: Vec<u16> =
                rest.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect();
            String::from_utf16_lossy(&units).into_bytes().into()
        }
        _ => bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).into(),
    }
}
