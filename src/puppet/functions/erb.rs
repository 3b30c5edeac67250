//! The variables of a manifest that an ERB template may change in place. Ruby hands the template the
//! very array or hash, so the change shows in the catalog.

use std::sync::LazyLock;

use crate::format::regex::{self, Regex};
use crate::value::Text;

fn pattern(text: &str) -> Regex {
    regex::ruby(text).expect("the pattern is valid")
}

/// Judged by the looks of its code: a changing call on `@name`, or on a local that was set to it.
pub fn changed_variables(template: &str) -> Vec<Text> {
    static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
        let methods = r"\w+!|(?:push|pop|shift|unshift|append|prepend|insert|concat|clear|replace|update|store|delete(?:_if|_at)?|keep_if)\b";
        pattern(&format!(
            r"(?:^|[^\w.@])(@?\w+)(?:\[[^\]\n]*\])*(?:\s*<<|\.(?:{methods})|\[[^\]\n]*\]\s*(?:\|\||\+)?=[^=~>])"
        ))
    });
    static ALIAS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\w+)\s*=\s*@(\w+)\s*(?:$|;|-$|\|\||if\b|unless\b)"));
    let tags = template.split("<%").skip(1).filter(|tag| !tag.starts_with(['#', '%']));
    let code = tags.map(|tag| tag.split("%>").next().unwrap_or(tag)).collect::<Vec<_>>().join("\n");
    let aliases: Vec<_> = ALIAS.captures_iter(code.as_str()).flatten().collect();
    let mut names = indexmap::IndexSet::new();
    for change in CHANGE.captures_iter(code.as_str()).flatten() {
        names.extend(change[1].strip_prefix('@').map(Text::from));
        names.extend(
            aliases.iter().filter(|alias| alias[1] == change[1]).map(|alias| Text::from(&alias[2])),
        );
    }
    names.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_of_the_variable_itself_counts() {
        for (template, changed) in [
            ("<% @a << 1; @b.sort!; @c['k'] = 1; @d['k'].push(1) %>", &["a", "b", "c", "d"][..]),
            ("<%- all = @a -%>\n<%- all << 1 if @b -%>", &["a"]),
            ("<% all = @a.dup; all << 1 %><%= @b.flatten.compact! %><% if @c['k'] == 1 %>", &[]),
            ("@a << 1 <%# @b << 1 %><%= @c.popular %>", &[]),
        ] {
            assert_eq!(changed_variables(template), changed, "{template}");
        }
    }
}
