//! The files of a node, or of the fleet, as a list for the terminal.

use crate::cli::output::Output;
use crate::cli::style::{
    Cell, DOUBTFUL, FAINT, PLACE, PLAIN, STRONG, Verbosity, cell, nodes_in_words,
};
use crate::fleet::Fleet;
use crate::fleet::steps::NodeFile;
use crate::format::write::text::counted;
use crate::insight::files::{FileVersions, Standing};
use crate::insight::groups::Membership;
use crate::value::Secrets;

/// A path with more distinct texts than this is cut short: a template can give each node its own.
const MAX_VERSIONS: usize = 4;

/// Each path, with its template and the step that writes it.
pub fn of_node(node: &str, files: &[NodeFile], out: &Output) -> String {
    let mut rows = Vec::new();
    for file in files {
        let template = file.template.map(|template| template.to_string());
        rows.push(vec![
            cell(STRONG, &file.path),
            standing_cell(&Standing::of(file), out.secrets),
            cell(PLAIN, &file.writer.label),
            cell(PLACE, file.writer.at),
            cell(PLACE, template.unwrap_or_default()),
        ]);
        for editor in &file.editors {
            let text = format!("  edited in place by {} at {}", editor.label, editor.at);
            rows.push(vec![(FAINT, text + ", which is not applied")]);
        }
    }
    let summary = format!("{node} gets {}", counted(files.len(), "file"));
    format!("{}{}\n", out.paint.table(&rows), out.paint.with(STRONG, summary))
}

/// Each path, and for each of its texts the nodes that get it. `total` nodes were asked.
pub fn of_fleet(
    fleet: &dyn Fleet,
    total: usize,
    paths: &[FileVersions],
    verbosity: Verbosity,
    out: &Output,
) -> String {
    let mut groups = Membership::of(fleet);
    let mut rows = Vec::new();
    for FileVersions { path, versions } in paths {
        let is_short = versions.len() <= verbosity.most(MAX_VERSIONS);
        let (shown, rest) =
            versions.split_at(if is_short { versions.len() } else { MAX_VERSIONS - 1 });
        for (index, version) in shown.iter().enumerate() {
            let names = version.nodes.iter().map(|node| fleet.nodes().name(*node));
            let group = groups.name_for(&version.nodes);
            let is_new_source = index == 0 || shown[index - 1].source != version.source;
            rows.push(vec![
                cell(STRONG, if index == 0 { path.as_str() } else { "" }),
                standing_cell(&version.standing, out.secrets),
                (PLACE, if is_new_source { version.source.to_string() } else { String::new() }),
                (PLAIN, nodes_in_words(names, group.as_deref(), total)),
            ]);
        }
        if !rest.is_empty() {
            let nodes = counted(rest.iter().map(|version| version.nodes.len()).sum(), "node");
            let text = format!("and {} on {nodes}", counted(rest.len(), "other text"));
            rows.push(vec![cell(PLAIN, ""), cell(PLAIN, ""), cell(PLAIN, ""), (FAINT, text)]);
        }
    }
    let texts = paths.iter().map(|path| path.versions.len()).sum();
    let summary = format!(
        "{} with {} on {}",
        counted(paths.len(), "path"),
        counted(texts, "distinct text"),
        counted(total, "node")
    );
    format!("{}{}\n", out.paint.table(&rows), out.paint.with(STRONG, summary))
}

fn standing_cell(standing: &Standing, secrets: Secrets) -> Cell {
    let word = match standing {
        Standing::Secret if secrets == Secrets::Masked => "secret",
        Standing::Known | Standing::Secret => "",
        Standing::Encrypted => "encrypted",
        Standing::Unknown(_) => "unknown",
    };
    cell(DOUBTFUL, word)
}
