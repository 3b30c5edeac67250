//! What eyaml decrypts stays out of all that is printed about manifests, unless `--reveal` is given.

use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox, skip};

const SITE: &str = "manifests/site.pp";
const CONFIG: &str = "\
version: 5
hierarchy:
  - {name: secrets, lookup_key: eyaml_lookup_key, path: secrets.eyaml, options: {pkcs7_private_key: own.key}}
  - {name: common, paths: ['%{chosen}.yaml', common.yaml]}
";
const COMMON: &str = "\
lookup_options:
  guarded: {convert_to: Sensitive}
  sorted: {merge: {strategy: deep, sort_merged_arrays: true}}
guarded: \"%{alias('secret')}\"
sorted: ['0', '9', m]
nested: {a: \"%{lookup('secret')}\"}
";

/// Few functions take the first of these, and many the second, which the statements also compare with.
const CANARIES: [&str; 2] = ["(Kq7%[zv-canary", "7"];

/// Expressions for the secret, and for what is made from it.
const SECRETS: [&str; 8] = [
    "$s",
    "\"a${s}\"",
    "regsubst($s, '^(.).*', '\\1')",
    "[$s, 'a']",
    "{'a' => $s}",
    "lookup('guarded').unwrap",
    "Sensitive($s)",
    "lookup('sorted')",
];
const OTHERS: [&str; 10] = [
    "'a'",
    "'7'",
    "1",
    "/^7/",
    "['7', 'user']",
    "{'7' => 1}",
    "String",
    "Integer",
    "'%s'",
    "'notify'",
];
const BLOCKS: [&str; 4] = ["", "", "|$x| { notify { \"in ${x}\": } $x }", "|$x, $y| { $x == '7' }"];

/// Statements in which `@` stands for a secret. `show` puts its argument into a parameter.
const CONSTRUCTS: &[&str] = &[
    "if @ == '7' { show(1) } else { show(2) }",
    "unless @ =~ /^(7)/ { show(1) } else { show($1) }",
    "case @ { '7': { show(1) } /canary/: { show(2) } Pattern[/t/]: { show(3) } default: { show(4) } }",
    "case '7' { @: { show(1) } default: { show(2) } }",
    "show(@ ? { '7' => 1, String[5] => 2, default => 3 })",
    "show([@ < '8', @ != 'user', '7' in @, @ in ['7'], 'user' =~ @, @ =~ Enum['7'], !@, @ and true])",
    "show(@ + 1)",
    "show(-@)",
    "show(['7', 'user'] - @)",
    "show({'7' => 1} - @)",
    "show([1] << @)",
    "show(@[0])",
    "show({'7' => 'a', 'user' => 'b'}[@])",
    "show(range(0, 9)[@])",
    "show({@ => 1, '7' => 2})",
    "show([*@])",
    "show(Enum[@])",
    "show(Pattern[@])",
    "show(Notify[@])",
    "show(Resource[@])",
    "[$a, $b] = @ show($a)",
    "with(@) |Pattern[/^7/] $x| { show(1) }",
    "with(@) |Integer $x| { show(1) }",
    "show(['7', 'user'].filter |$x| { $x == @ })",
    "show(inline_epp('<% if $x == \"7\" { %>a<% } %><%= $x %>', {x => @}))",
    "notify { @: }",
    "notify { ['7', @]: }",
    "notify { 'a': * => @ }",
    "notify { 'a': * => {@ => 1} }",
    "notify { 'a': tag => @, alias => @, noop => @ } Notify <| tag == '7' |> { message => 1 }",
    "notify { '7': } notify { 'b': require => Notify[@] }",
    "notify { '7': } -> Notify[@]",
    "notify { '7': } Notify[@] { message => 1 }",
    "@notify { '7': } Notify <| title == @ |>",
    "Resource[@] { 'a': }",
    "user { '7': } file { '/a': owner => @, mode => @ }",
    "file { '/7': } exec { 'a': command => \"/${@} x\" }",
    "service { 'a': ensure => @ }",
    "class { 'typed': x => @ }",
    "class { 'typed': x => '7', stage => @ }",
    "$chosen = @ show(lookup('which', undef, undef, 0))",
    "show(lookup('nested', undef, {strategy => deep, knockout_prefix => '7'}))",
    "show(lookup('sorted', undef, @))",
    "show(['7', @])",
    "show([@, '7'])",
    "fail(\"it is ${@}\")",
];

const PRELUDE: &str = "\
$s = lookup('secret')
function show($x) { notify { 'shown': message => [$x] } }
class typed (Pattern[/^7/] $x) { }
";

/// `None` without openssl.
fn project() -> Option<Sandbox> {
    let sandbox = Sandbox::new(&[
        (".whowins.toml", "[options]\nfacts-dir = \"facts\"\n"),
        ("hiera.yaml", CONFIG),
        ("Puppetfile", "mod 'puppetlabs/stdlib'\n"),
        ("data/common.yaml", COMMON),
        ("data/7.yaml", "which: seven\n"),
        ("facts/n.yaml", "{}"),
    ]);
    if !sandbox.has_program("openssl") {
        skip("openssl");
        return None;
    }
    shell(
        &sandbox,
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout own.key -out own.crt",
        "",
    );
    Some(sandbox)
}

fn shell(sandbox: &Sandbox, script: &str, argument: &str) -> String {
    let run = Run::of(sandbox.command("sh").args(["-c", script, argument]));
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

fn set_secret(sandbox: &Sandbox, text: &str) {
    let script = "printf %s \"$0\" | openssl smime -encrypt -aes256 -binary -outform DER own.crt | openssl base64 -A";
    let sealed = format!("ENC[PKCS7,{}]", shell(sandbox, script, text).trim());
    sandbox.write(
        "data/secrets.eyaml",
        format!("secret: {sealed}\nsorted: [\"%{{lookup('secret')}}\"]\n"),
    );
}

/// The name of each function that the source's tables have.
fn functions(directory: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            names.extend(functions(&path));
            continue;
        }
        let source = std::fs::read_to_string(path).unwrap();
        for opening in ["whole(\"", "shape(\"", "compiling(\"", "declaring(\""] {
            names.extend(
                source
                    .split(opening)
                    .skip(1)
                    .map(|rest| rest.split('"').next().unwrap().to_owned()),
            );
        }
    }
    names.sort();
    names
}

/// Each construct with three secrets, and each function with a secret at each of its first three arguments.
fn statements(dice: &mut fastrand::Rng) -> Vec<String> {
    let names = functions(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/puppet/functions"));
    assert!(names.len() > 150, "{names:?}");
    let mut statements = Vec::new();
    for construct in CONSTRUCTS {
        for secret in ["$s", SECRETS[2], dice.choice(SECRETS).unwrap()] {
            statements.push(
                construct.replace("@notify", "\0").replace('@', secret).replace('\0', "@notify"),
            );
        }
    }
    for name in names {
        for (count, position) in [(1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (3, 2)] {
            let mut arguments: Vec<&str> =
                (0..count).map(|_| dice.choice(OTHERS).unwrap()).collect();
            arguments[position] = if dice.bool() { "$s" } else { dice.choice(SECRETS).unwrap() };
            statements.push(format!(
                "show({name}({}) {})",
                arguments.join(", "),
                dice.choice(BLOCKS).unwrap()
            ));
        }
    }
    statements
}

/// If the output is the same for every secret, it neither quotes one nor spells it out.
#[test]
fn no_output_depends_on_the_text_of_a_secret() {
    let Some(sandbox) = project() else { return };
    let mut dice = fastrand::Rng::with_seed(16);
    let statements = statements(&mut dice);
    let mut site = PRELUDE.to_owned();
    for (number, statement) in statements.iter().enumerate() {
        site += &format!("node 'n{number}' {{ {statement} }}\n");
    }
    let entries =
        (0..statements.len()).map(|number| json!({"certname": format!("n{number}"), "facts": {}}));
    sandbox.write("facts/inventory.json", Value::from_iter(entries).to_string());
    let mut commands = vec![
        "check --verbose --only load-error".to_owned(),
        "diff HEAD HEAD~ --resources --verbose --json".to_owned(),
        "diff HEAD HEAD~ --resources --verbose --format markdown --limit n*0".to_owned(),
    ];
    commands.extend(
        (0..6).map(|_| format!("resources n{} --parameters", dice.usize(..3 * CONSTRUCTS.len()))),
    );

    let mut first: Option<Vec<String>> = None;
    for canary in CANARIES {
        set_secret(&sandbox, canary);
        // The statements are on the old side, where a node that fails does not end the diff.
        sandbox.write(SITE, "notify { 'shown': message => ['7'] }\n");
        sandbox.commit();
        sandbox.write(SITE, &site);
        sandbox.commit();
        let runs = commands.iter().map(|command| sandbox.run(command));
        let outputs: Vec<String> =
            runs.map(|run| format!("{}\n{}\n{}", run.code, run.stdout, run.stderr)).collect();
        assert!(
            outputs[0].lines().count() > 100 && outputs[1].matches("$masked").count() > 50,
            "{outputs:#?}"
        );
        let expected = first.get_or_insert_with(|| outputs.clone());
        for ((command, output), expected) in commands.iter().zip(&outputs).zip(expected.iter()) {
            assert!(!output.to_lowercase().contains("kq7"), "{command}: {output}");
            let differing = output.lines().zip(expected.lines()).find(|(one, other)| one != other);
            assert!(output == expected, "{command} with the secret {canary}: {differing:#?}");
        }
    }
}

#[test]
fn the_usual_ways_to_pass_a_secret_on_leave_no_gap() {
    let Some(sandbox) = project() else { return };
    set_secret(&sandbox, "hunter2");
    sandbox.write("data/common.yaml", COMMON.replace("sort_merged_arrays: true", ""));
    let site = "
        class app (Variant[String[1], Sensitive[String]] $password, $port) {
          $text = if $password =~ Sensitive { $password.unwrap } else { $password }
          if $text and $text != '' and !empty($text) {
            file { '/bin/set': content => inline_epp('<%= $port %> <%= sha256(pick($text, none)) %>') }
            exec { 'set': command => \"/bin/set ${shellquote($text)}\" }
          }
        }
        class { 'app': password => lookup('guarded'), port => 80 }";
    sandbox.write(SITE, site);
    let content =
        |answer: &Value| answer["resources"]["File[/bin/set]"]["parameters"]["content"].clone();
    let masked = sandbox.json("resources n");
    assert_eq!(content(&masked), json!({"$masked": "secret"}));
    assert_eq!(
        masked["edges"],
        json!([{"from": "File[/bin/set]", "to": "Exec[set]", "refresh": false, "auto": true}])
    );
    let digest = "f52fbd32b2b3b86ff88ef6c490628285f482af15ddcb29541f94bcf526a3f6c7";
    assert_eq!(content(&sandbox.json("resources n --reveal")), format!("80 {digest}"));

    // A change beside a secret shows, and so it does beside a value that stays encrypted.
    sandbox.write(
        SITE,
        site.replace("if $text and $text != '' and !empty($text)", "if $text")
            .replace("$password =~ Sensitive", "true"),
    );
    for has_key in [true, false] {
        if !has_key {
            std::fs::remove_file(sandbox.root.join("own.key")).unwrap();
        }
        sandbox.commit();
        sandbox.write(SITE, sandbox.read(SITE).replace("port => 80", "port => 808"));
        let rows = sandbox.json("diff HEAD --resources")["resources"].clone();
        let changed: Vec<_> = rows.as_array().unwrap().iter().map(|row| &row["resource"]).collect();
        assert_eq!(changed, ["File[/bin/set]"], "{rows}");
    }
}

#[test]
fn a_branch_on_a_secret_is_a_gap_until_it_is_revealed() {
    let Some(sandbox) = project() else { return };
    set_secret(&sandbox, "hunter2");
    sandbox.write(
        SITE,
        "if lookup('secret') =~ /^h/ { notify { 'h': } }\nnotify { 'size': message => lookup('secret').size }",
    );
    let run = sandbox.run("resources n");
    assert!(run.code == 3 && !run.stdout.contains("Notify[h]"), "{run:?}");
    assert!(
        run.stderr.contains("site.pp:1: this condition")
            && run.stderr.contains("site.pp:2: the message"),
        "{run:?}"
    );
    assert_eq!(sandbox.json("resources n --reveal")["order"], json!(["Notify[h]", "Notify[size]"]));
}

#[test]
fn a_key_file_may_have_text_before_the_key() {
    let Some(sandbox) = project() else { return };
    set_secret(&sandbox, "hunter2");
    let exported = "openssl pkcs12 -export -inkey own.key -in own.crt -passout pass: | openssl pkcs12 -nodes -passin pass:";
    let described = "openssl rsa -in own.key -traditional -text";
    for key in [shell(&sandbox, exported, ""), shell(&sandbox, described, "").replace('\n', "\r\n")]
    {
        assert!(!key.starts_with("-----"));
        sandbox.write("own.key", key);
        assert_eq!(sandbox.json("get n secret --reveal"), "hunter2");
    }
}
