//! No secret shows, in any view, excerpt or copy, until it is revealed.

use super::driver::Explorer;

/// `CLEAR`, under the password `PASSWORD`.
pub const VAULT: &str = "\
$ANSIBLE_VAULT;1.1;AES256
30346131353736646133393838636465353734663031376130303533393133646238613032383638
6161373866663930366232323930616237663937333634390a653339653831353338333936316339
39336337633736363962366632636234336433373663653233663430356437653631366633306232
6633343435643339630a616636383839306638373830333036656331373863383637653466353132
6266
";
pub const CLEAR: &str = "s3same-open";
pub const PASSWORD: &str = "pw-4711";

/// The secret as one value of a file, and in a template.
pub fn inline_vault() -> String {
    let indented: String = VAULT.lines().map(|line| format!("  {line}\n")).collect();
    format!("pin: !vault |\n{indented}url: 'db://{{{{ pin }}}}@x'\n")
}

fn vaulted() -> Explorer {
    let files = [
        ("hosts.ini", "[g]\na\nb\n"),
        ("group_vars/g.yml", &inline_vault()),
        ("host_vars/b.yml", "pin: 1\n"),
    ];
    Explorer::of_files(&files)
}

/// Every row of every view, with all that can be copied there.
fn all_that_shows(it: &mut Explorer) -> String {
    let mut seen = String::new();
    for key in 0..it.state.variables.rows.len() {
        for view in ["1", "2", "3", "4", "5", "6", "a", "u"] {
            it.press("1 Esc Esc → Home").press(&"↓ ".repeat(key)).press(view);
            for keys in ["y y", "y c", "↓", "→", "Tab", "y y", "↓", "y y", "↓", "y y", "z"]
            {
                seen += &it.press(keys).screen();
            }
            it.press("z");
        }
    }
    seen + &it.clipboard.concat()
}

#[test]
fn the_vault_opens_with_a_hidden_password_and_stays_masked() {
    let mut it = vaulted();
    it.shows(&["pin", "<encrypted>"])
        .press("s")
        .choose("Vault password")
        .press(&format!("'{PASSWORD}'"));
    it.shows(&["•••••••"])
        .lacks(PASSWORD)
        .press("Enter")
        .choose("Copy these")
        .press("Esc")
        .shows(&["pin", "<secret>"]);
    it.press("t").save("host_vars/a.yml", "pin: 2\n").save("host_vars/a.yml", "{}\n");
    let seen = all_that_shows(&mut it);
    assert!(seen.contains("<secret>") && !seen.contains(CLEAR) && !seen.contains(PASSWORD));
}

#[test]
fn revealing_asks_first_and_masking_again_leaves_nothing() {
    let mut it = vaulted();
    it.press("s")
        .choose("Vault password")
        .press(&format!("'{PASSWORD}' Enter Esc R Enter"))
        .lacks(CLEAR);
    it.press("R ↓ Enter y y").shows(&["secrets shown"]).shows(&["Why pin is", CLEAR]);
    assert_eq!(it.clipboard, [CLEAR]);

    // An answer that was under way when the secrets were masked.
    it.type_ahead("↓");
    it.settle();
    it.type_ahead("↑");
    let open_node = it.jobs.pop_front().unwrap();
    it.run(open_node);
    let late: Vec<_> = it.jobs.drain(..).collect();
    it.type_ahead("R");
    for job in late {
        it.run(job);
    }
    it.lacks(CLEAR).settle().lacks(CLEAR);
}

#[test]
fn what_the_tool_treats_as_secret_is_withheld_from_excerpts() {
    let data = format!(
        "lookup_options:\n  pin: {{convert_to: Sensitive}}\nport: 1\npin: {CLEAR}\nuser: app\n"
    );
    let mut it = Explorer::of_files(&[
        (
            "hiera.yaml",
            "version: 5\nhierarchy:\n- {name: N, path: 'nodes/%{trusted.certname}.yaml'}\n- {name: C, path: c.yaml}\n",
        ),
        ("data/c.yaml", &data),
        ("data/nodes/a.yaml", "port: 2\n"),
        ("data/nodes/b.yaml", "pin: other\n"),
    ]);
    it.replace("data/c.yaml", CLEAR, &format!("{CLEAR}-2"));
    let seen = all_that_shows(&mut it);
    assert!(seen.contains("│ pin: <secret>"));
    assert_eq!(seen.lines().find(|line| line.contains(CLEAR)), None);
    it.replace("data/c.yaml", "user: app", "user: [app")
        .press("1 5")
        .shows(&["│ user: [app"])
        .lacks(CLEAR);
}
