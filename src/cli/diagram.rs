//! Directed graphs for Graphviz and Mermaid. Names stay text in both.

use crate::format::write::text::printable;

pub struct Diagram {
    pub labels: Vec<String>,
    /// From, to (indexes into `labels`), and the edge's own label.
    pub edges: Vec<(usize, usize, Option<&'static str>)>,
}

/// `format` is `dot` or `mermaid`.
pub fn draw(format: &str, diagram: &Diagram) -> String {
    let labels = diagram.labels.iter().map(|label| printable(label)).enumerate();
    if format == "dot" {
        let boxes = labels.map(|(id, label)| {
            format!("  n{id} [label=\"{}\"];\n", label.replace('\\', r"\\").replace('"', "\\\""))
        });
        let arrows = diagram.edges.iter().map(|(from, to, label)| {
            format!(
                "  n{from} -> n{to}{};\n",
                label.map(|label| format!(" [label=\"{label}\"]")).unwrap_or_default()
            )
        });
        return format!(
            "digraph whowins {{\n  rankdir=LR;\n  node [shape=box];\n{}}}\n",
            boxes.chain(arrows).collect::<String>()
        );
    }
    let entity = |letter: char| {
        if "\"#&<>`;%\\".contains(letter) {
            format!("#{};", u32::from(letter))
        } else {
            letter.to_string()
        }
    };
    let boxes = labels.map(|(id, label)| {
        format!("  n{id}[\"{}\"]\n", label.chars().map(entity).collect::<String>())
    });
    let arrows = diagram.edges.iter().map(|(from, to, label)| {
        format!(
            "  n{from} -->{} n{to}\n",
            label.map(|label| format!("|{label}|")).unwrap_or_default()
        )
    });
    format!("flowchart LR\n{}", boxes.chain(arrows).collect::<String>())
}
