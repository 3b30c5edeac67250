//! Directed graphs for Graphviz and Mermaid. Names stay text in both.

use crate::format::write::text::printable;

pub struct Diagram {
    /// The text in each box.
    pub labels: Vec<String>,
    pub arrows: Vec<Arrow>,
}

/// `from` and `to` are indexes into the diagram's labels.
pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub label: Option<&'static str>,
}

impl Diagram {
    pub fn to_dot(&self) -> String {
        let mut out = "digraph whowins {\n  rankdir=LR;\n  node [shape=box];\n".to_owned();
        for (id, label) in self.labels.iter().enumerate() {
            let label = printable(label).replace('\\', r"\\").replace('"', "\\\"");
            out += &format!("  n{id} [label=\"{label}\"];\n");
        }
        for Arrow { from, to, label } in &self.arrows {
            let label = label.map(|label| format!(" [label=\"{label}\"]")).unwrap_or_default();
            out += &format!("  n{from} -> n{to}{label};\n");
        }
        out + "}\n"
    }

    pub fn to_mermaid(&self) -> String {
        let mut out = "flowchart LR\n".to_owned();
        for (id, label) in self.labels.iter().enumerate() {
            let label: String = printable(label).chars().map(escape_for_mermaid).collect();
            out += &format!("  n{id}[\"{label}\"]\n");
        }
        for Arrow { from, to, label } in &self.arrows {
            let label = label.map(|label| format!("|{label}|")).unwrap_or_default();
            out += &format!("  n{from} -->{label} n{to}\n");
        }
        out
    }
}

/// Mermaid reads markup even between quotes, and spells a plain character as `#35;`.
fn escape_for_mermaid(letter: char) -> String {
    if "\"#&<>`;%\\".contains(letter) {
        format!("#{};", u32::from(letter))
    } else {
        letter.to_string()
    }
}
