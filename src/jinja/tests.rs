//! Tests of whole templates, against Jinja2's recorded answers and for what is secret or unknown.

use std::sync::Arc;

use super::*;
use crate::diagnostic::DiagnosticKind;
use crate::format::write::text::inline;
use crate::format::yaml::python::PyYaml;
use crate::value::traced_text::{Detail, Hidden};
use crate::value::{Secrets, Value};

/// A host with a secret `password`, an unknown `fact`, a filter `yaml` and a few files.
struct Fixture;

impl Host for Fixture {
    fn variable(&mut self, name: &str) -> Result<Option<Object>> {
        Ok(match name {
            "password" => Some(Object::from("hunter2").into_secret()),
            "fact" => Some(Object::Unknown("no facts".into())),
            _ => None,
        })
    }

    fn filter(&mut self, name: &str, subject: &Object, _args: &Args) -> Option<Result<Object>> {
        (name == "yaml").then(|| {
            stdlib::yaml::dump(subject, &stdlib::yaml::Style::default()).map(Output::into_object)
        })
    }

    fn template(&mut self, name: &str, _from: Source) -> Result<Option<Arc<Template>>> {
        let text = match name {
            "macros" => "{% macro port(n) %}\nport: {{ n }}\n{% endmacro %}",
            "itself" => "{% include 'itself' %}",
            _ => return Ok(None),
        };
        Ok(Some(Arc::new(Template::file(text, Source::file(name), Syntax::default())?)))
    }
}

/// Renders the text on a stack as large as the program's.
fn render(text: &str) -> diagnostic::Result<Output> {
    let work = || {
        Ok(Template::file(text, Source::file("a.sls"), Syntax::default())?.render(&mut Fixture)?)
    };
    let thread = std::thread::Builder::new().stack_size(crate::STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

fn data(text: &str) -> Value {
    render(text).unwrap().read_yaml(&PyYaml).unwrap()
}

fn shown(text: &str) -> String {
    inline(&data(text), Secrets::Masked)
}

#[test]
fn prints_what_jinja2_prints() {
    let mut lines =
        include_str!("../../tests/answers/jinja.txt").lines().filter(|line| !line.starts_with('#'));
    let mut wrong = Vec::new();
    while let (Some(template), Some(expected)) = (lines.next(), lines.next()) {
        let output = render(template);
        let answer = output
            .as_ref()
            .map_or("fails".to_owned(), |out| serde_json::to_string(out.text()).unwrap());
        if expected.strip_prefix("= ") != Some(&answer) {
            wrong.push(format!("{template}\n{expected}\n  {answer} {:?}", output.err()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn values_have_the_lines_of_the_template() {
    let value = data(
        "{% from 'macros' import port %}\n{% for n in 'ab' %}\n{{ n }}é: 1\n{% endfor %}\n{{ port(1) }}\nz: 2",
    );
    let places = ["aé", "bé", "port", "z"].map(|key| value.get(key).unwrap().origin.to_string());
    assert_eq!(places, ["a.sls:3", "a.sls:3", "macros:2", "a.sls:6"]);
}

#[test]
fn only_what_is_made_from_a_secret_or_an_unknown_is_tainted() {
    let expected = r#"{a: "é", b: <secret>, c: <unknown: no facts>}"#;
    assert_eq!(shown("a: é\nb: x{{ password | upper }}\nc: {{ fact.os }}"), expected);
    for dump in ["", "| tojson", "| yaml", "| yaml | indent(2, true)"] {
        assert_eq!(
            shown(&format!("{{{{ {{'a': 'é', 'b': password, 'c': fact}} {dump} }}}}")),
            expected,
            "{dump}"
        );
    }
    assert_eq!(shown("{{ ['a', password] | map('length') | list }}"), "[1, <secret>]");
}

#[test]
fn what_an_unknown_might_have_changed_is_unknown() {
    let text = "{% set a, b = [], {} %}{% if fact %}{% do a.append(1) %}{% set c = 1 %}{% endif %}{% do b.update(fact) %}";
    assert_eq!(
        shown(&format!("{text}{{{{ [a, b, c] }}}}")).matches("<unknown: no facts>").count(),
        3
    );
    assert_eq!(render(text).unwrap().omissions.len(), 1);
}

#[test]
fn errors_do_not_quote_secrets() {
    for text in [
        "{{ {}[password] }}",
        "{{ ('%(' ~ password ~ ')s') % {} }}",
        "{% include password %}",
        "{{ [1] | map(password) }}",
    ] {
        let error = render(text).err().unwrap().to_string();
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn limits_refuse_with_a_line() {
    let brackets = format!("{{{{ {} }}}}", "[".repeat(999));
    let chain = format!("{{{{ 1{} }}}}", "+1".repeat(99_999));
    for text in [
        "{{ 'a' * 10 ** 12 }}",
        "{{ range(10 ** 12) }}",
        "{{ '%99999999999s' % 1 }}",
        "{{ '{:.99999f}'.format(1) }}",
        "{% set n = namespace(a='a') %}{% for _ in range(99) %}{% set n.a = n.a ~ n.a %}{% endfor %}",
        "{% set a = range(99999) %}{% for _ in a %}{{ a | first }}{{ a | list is none }}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{% set a = [] %}{% do a.append(a) %}{{ a | tojson }}",
        "{% include 'itself' %}",
        &brackets,
        &chain,
    ] {
        let error = render(text).err().unwrap();
        assert_eq!(error.kind, DiagnosticKind::CannotKnow, "{error}");
        let error = error.to_string();
        assert!(error.contains(":1: ") && error.contains("the limit of"), "{error}");
    }
}

#[test]
fn each_failure_has_its_kind() {
    for (text, kind) in [
        ("{% if %}", DiagnosticKind::BadSyntax),
        ("{{ nothing }}", DiagnosticKind::Undefined),
        ("{{ password.nothing }}", DiagnosticKind::Undefined),
        ("{% include 'nowhere' %}", DiagnosticKind::MissingTemplate),
        ("{{ 1 | nonesuch }}", DiagnosticKind::MissingFilter),
        ("{{ 1 is nonesuch }}", DiagnosticKind::MissingFilter),
        ("{{ 1 + 'a' }}", DiagnosticKind::Fails),
    ] {
        assert_eq!(render(text).err().unwrap().kind, kind, "{text}");
    }
}

/// A host whose variables are the keys of `DATA`, with those of `Fixture` behind them.
struct Tracing;

const DATA: &str = "port: 80
servers:
  - {name: a, weight: 2}
  - {name: b, weight: 1}
limits:
  files: 9
csv: x,y
";

impl Host for Tracing {
    fn detail(&self) -> Detail {
        Detail::Sources
    }

    fn names_template_data(&self) -> bool {
        true
    }

    fn variable(&mut self, name: &str) -> Result<Option<Object>> {
        match Output::of_file(DATA, Source::file("data")).read_yaml(&PyYaml)?.get(name) {
            Some(value) => Ok(Some(Object::from(value).with_key(name, value))),
            None => Fixture.variable(name),
        }
    }

    fn template(&mut self, name: &str, from: Source) -> Result<Option<Arc<Template>>> {
        Fixture.template(name, from)
    }
}

fn file(text: &str) -> TracedText {
    let syntax = Syntax { trim_blocks: true, keep_trailing_newline: true, ..Syntax::default() };
    Template::file(text, Source::file("a.j2"), syntax).unwrap().render_file(&mut Tracing).unwrap()
}

#[test]
fn printed_keys_travel_with_their_values() {
    let cases = [
        ("{{ port + 1 }} {{ limits['files'] }}", "81=port@1 9=limits.files@6"),
        ("{% if port %}{{ 'on' if csv else port }}{% endif %}", ""),
        ("{{ lacking | default(port) }}{{ csv and 1 }}", "80=port@1"),
        (
            "{% for s in servers | sort(attribute='weight') %}{{ s.name | upper }}{% endfor %}",
            "B=servers.1.name@4 A=servers.0.name@3",
        ),
        ("{{ servers | map(attribute='name') | join }}", "ab=servers@2"),
        ("{% for k, v in limits.items() %}{{ k }}{% endfor %}", "files=limits.files@6"),
        ("{% for part in csv.split(',') %}{{ part }}{% endfor %}", "x=csv@7 y=csv@7"),
        ("{% set l = [] %}{% do l.append(port) %}{{ l | join }}", "80=port@1"),
        ("{% from 'macros' import port as line %}{{ line(limits.files) }}", "9=limits.files@6"),
        ("{% macro m(a) %}text{% endmacro %}{{ m(port) }}", ""),
        ("{% set m = {\n'a': {\n'b': 1}} %}{{ m.a.b }}", "1=m.a.b@3"),
    ];
    for (template, expected) in cases {
        let traced = file(template);
        let keys = traced.keys.iter().map(|key| {
            format!("{}={}@{}", &traced.text[key.range.clone()], key.key, key.origin.line)
        });
        assert_eq!(keys.collect::<Vec<_>>().join(" "), expected, "{template}");
    }
}

#[test]
fn a_file_hides_what_hangs_on_an_unknown_or_a_secret() {
    let traced = file(
        "a\n{% if fact %}\nb\n{% endif %}\n{% if password %}\nc\n{% endif %}\nd={{ password }}\n\
         {% if fact %}{% set e = 1 %}{% endif %}\n",
    );
    assert_eq!(traced.text, "a\n\nc\nd=hunter2\n");
    let hidden: Vec<_> =
        traced.hidden.iter().map(|part| (part.range.clone(), part.reason.clone())).collect();
    let unknown = Hidden::Unknown("no facts".into());
    assert_eq!(hidden, [(2..2, unknown), (3..4, Hidden::Secret), (7..14, Hidden::Secret)]);
    let lines: Vec<_> = traced.stretches.iter().map(|stretch| stretch.origin.line).collect();
    assert_eq!(lines[..4], [1, 2, 6, 8]);
}
