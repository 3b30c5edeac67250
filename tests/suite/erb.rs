//! ERB: Ruby's own answers, what an unknown spoils, and the limits.

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Each expression is followed by a line with what Ruby 3.1's `inspect` gives for it.
const EXAMPLES: &str = include_str!("erb_examples.txt");

/// A project with a file `/N` for each template. `$unknown` is a value that cannot be known.
fn project(templates: &[String]) -> Sandbox {
    let sandbox = Sandbox::new(&[("facts/n.yaml", "{}")]);
    let mut site = "$unknown = puppetdb_query('nodes {}')\n".to_owned();
    for (number, template) in templates.iter().enumerate() {
        sandbox.write(&format!("modules/m/templates/{number}.erb"), template);
        site += &format!("file {{ '/{number}': content => template('m/{number}.erb') }}\n");
    }
    sandbox.write("manifests/site.pp", site);
    sandbox
}

fn files_of(templates: &[String]) -> Vec<Value> {
    let run = project(templates).run("files n --facts-dir facts --json");
    let files: Value =
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr));
    (0..templates.len()).map(|number| files[format!("/{number}")].clone()).collect()
}

#[test]
fn expressions_give_what_ruby_gives() {
    let lines: Vec<&str> = EXAMPLES.lines().collect();
    let templates: Vec<_> =
        lines.chunks(2).map(|it| format!("<%= ({}\n).inspect %>", it[0])).collect();
    for (example, text) in lines.chunks(2).zip(files_of(&templates)) {
        assert_eq!(text.as_str(), example[1].strip_prefix("#=> "), "{}", example[0]);
    }
}

#[test]
fn an_unknown_spoils_all_that_hangs_on_it_and_nothing_else() {
    let examples = [
        ("<% x = 1; x = 2 if @unknown %><%= x %>", None),
        ("<% x = 1; y = 2 if @unknown %><%= x %>", Some("1")),
        ("<% a = []; a << 1 if @unknown %><%= a.size %>", None),
        ("<% a = [[]]; b = a[0]; if @unknown then c = a.first; c << 1 end %><%= b.size %>", None),
        ("<% a = []; if @unknown then b = a.dup; b << 1 end %><%= a.size %>", Some("0")),
        ("<% n = 0; @unknown.each { n += 1 } %><%= n %>", None),
        ("<% n = 0; [1, 2].each { next if @unknown; n += 1 } %><%= n %>", None),
        ("<% n = 0; [1, 2].each { n += 1; break if @unknown } %><%= n %>", None),
        ("<% def f() return 1 if @unknown; 2 end %><%= f %>", None),
        ("<% 'a' =~ /(a)/; @unknown =~ /(b)/ %><%= $1 %>", None),
        ("<%= (Integer(@unknown); 1) rescue 2 %>", None),
        ("<% x = 1; eval('x = 2') %><%= x %>", None),
        ("<% a = [1]; a.shuffle! %><%= a.first %>", None),
        ("<%= [@unknown, 1].size %>", Some("2")),
        ("<%= @unknown && false ? 'a' : 'b' %>", Some("b")),
        ("<% unused = Time.now %>a", Some("a")),
    ];
    let templates = examples.map(|(template, _)| template.to_owned());
    for ((template, expected), text) in examples.into_iter().zip(files_of(&templates)) {
        assert_eq!(text.as_str(), expected, "{template}");
        assert!(expected.is_some() || text["$unknown"].is_string(), "{template}");
    }
}

#[test]
fn a_template_that_passes_a_limit_spoils_only_itself() {
    let examples = [
        ("<% loop { } %>".to_owned(), "1000000 steps"),
        ("<%= (1..9999999999).to_a %>".to_owned(), "1000000 steps"),
        ("<% a = [1]; 99.times { a = [a, a] } %><%= a %>".to_owned(), "1000000 steps"),
        ("<% def f() f end; f %>".to_owned(), "depth of more than 1000"),
        ("<% a = []; a << a %><%= a %>".to_owned(), "depth of more than 1000"),
        ("<% s = 'ab'; 99.times { s += s } %>".to_owned(), "16 MiB"),
        ("<% s = 'a' * 999999; 99.times do %><%= s %><% end %>".to_owned(), "16 MiB"),
        (format!("<%= 1{} %>", " + 1".repeat(2000)), "the code that starts with 1"),
    ];
    for (template, words) in examples {
        let files = files_of(&[template, "whole".to_owned()]);
        assert!(files[0]["$unknown"].as_str().unwrap().contains(words), "{}", files[0]);
        assert_eq!(files[1], "whole");
    }
}
