//! Roles, tasks and files: the marks and folds in Variables, `v`, and the views 7 and 8.

use super::driver::{Explorer, NARROW};
use super::secrets::{CLEAR, PASSWORD, inline_vault};

const TEMPLATE: &str = "roles/app/templates/app.j2";
const TASKS: &str = "\
- name: Configure
  template: {src: app.j2, dest: /etc/app.conf}
  notify: restart app
- name: Greet
  copy: {content: \"hello\\n\", dest: /etc/motd}
  when: port == 1
- name: Tune
  command: tune
  when: ansible_memtotal_mb > 1024
";

fn project() -> Explorer {
    Explorer::of_files(&[
        ("hosts.ini", "[web]\nweb1\nweb2\n[db]\ndb1\n"),
        ("group_vars/all.yml", "port: 80\nzone: a\n"),
        ("host_vars/web2.yml", "zone: b\n"),
        ("site.yml", "- hosts: web\n  roles:\n  - role: app\n    vars:\n      port: 8443\n"),
        ("roles/app/defaults/main.yml", "workers: 2\n"),
        ("roles/app/tasks/main.yml", TASKS),
        ("roles/app/handlers/main.yml", "- name: restart app\n  command: restart\n"),
        (TEMPLATE, "listen {{ port }}\nworkers {{ workers }}\nzone {{ zone }}\n"),
    ])
}

#[test]
fn a_key_that_a_task_sees_differently_is_marked_and_why_has_its_value() {
    let mut it = project();
    it.shows(&["≠", "port", "80"]).shows(&["≠", "app", "sees 8443", "site.yml:5"]);
    it.press("↓ ↓").shows(&["Variables of db1"]).lacks("≠");
}

#[test]
fn a_role_has_a_fold_with_its_own_keys_which_follows_a_save() {
    let mut it = project();
    it.shows(&["▾", "app", "1 key of its own"]).shows(&["workers"]);
    it.press("→ ↓ ↓ ←").shows(&["▸", "app", "1 key of its own"]).lacks("workers");
    it.press("→ ↓").shows(&["Why workers is 2"]);
    it.save("roles/app/defaults/main.yml", "workers: 4\n");
    it.shows(&["›*", "workers", "4  was 2"]).shows(&["Why workers is 4"]);
    it.shows(&["changed 2 values and 1 file on 2 nodes, and would trigger restart app"]);
}

#[test]
fn v_shows_the_view_of_a_task_and_esc_leaves_it() {
    let mut it = project();
    it.press("v").choose("\"Configure\"");
    it.shows(&["Variables of web1 as seen by \"Configure\""]).shows(&[
        "port",
        "8443",
        "site.yml:5",
    ]);
    it.shows(&["whowins explain web1 port", "--task"]);
    it.press("Esc").lacks("as seen by \"").shows(&["port", "80", "group_vars/all.yml:1"]);
}

#[test]
fn tasks_are_listed_with_their_outcome_and_the_keys_that_they_read() {
    let mut it = project();
    it.press("7").shows(&["Tasks of web1", "1 to run, 1 undecided, 1 skipped"]);
    it.shows(&["Configure", "template", "~> restart app"]).shows(&["· Greet"]).shows(&["? Tune"]);
    it.press("↓ ↓ → ↓").shows(&["Why port is 8443"]);
    it.press("] ]").shows(&["No tasks run on this node"]);
}

#[test]
fn a_line_of_a_file_leads_to_its_winner_and_its_template() {
    let mut it = project();
    it.press("8 →").shows(&["1 listen 8443", "site.yml:5"]).shows(&["Why port is 8443"]);
    it.shows(&["✗", "80", "group_vars/all.yml:1"]).shows(&["printed by", "listen {{ port }}"]);
    it.press("e Tab e");
    assert_eq!(it.edited, [format!("{TEMPLATE}:1"), "site.yml:5".to_owned()]);
}

#[test]
fn a_save_of_a_value_or_a_template_redraws_the_file() {
    let mut it = project();
    it.press("8 →").replace("site.yml", "8443", "9443");
    it.shows(&["* 1 listen 9443", "was 8443"]).shows(&["/etc/app.conf", "*"]);
    it.replace(TEMPLATE, "workers {{ workers }}\n", "");
    it.shows(&["-", "workers 2"]).shows(&["2 zone a"]).lacks("was 8443");
    it.press("4").shows(&["/etc/app.conf", "+0 -1", "2 nodes"]).shows(&["-workers 2"]);
    it.replace(TEMPLATE, "zone", "nowhere }} {{ nothing").press("8").shows(&["/etc/app.conf", "!"]);
}

#[test]
fn the_cursor_stays_on_its_file_and_line_from_node_to_node() {
    let mut it = project();
    it.resize(NARROW).press("8 → End ]").shows(&["›", "3 zone b", "host_vars/web2.yml:1"]);
    it.press("]").lacks("zone b").press("[ [").shows(&["›", "3 zone a"]);
}

#[test]
fn a_file_shows_neither_a_secret_nor_a_control_character() {
    let mut it = project();
    it.save("group_vars/web.yml", inline_vault());
    it.save(TEMPLATE, "url {{ url }}\n\u{1b}[2J\n");
    it.press("s").choose("Vault password").press(&format!("'{PASSWORD}' Enter Esc"));
    it.press("8 →").shows(&["url ", "<secret>"]).lacks("\u{1b}");
    for keys in ["y y", "Tab y y", "↓ y y", "4", "7 ↓ ↓ → ↓ y y", "8 →"] {
        it.press(keys).lacks(CLEAR);
    }
    assert!(it.clipboard.iter().all(|text| !text.contains(CLEAR)));
    it.press("R ↓ Enter").shows(&["url ", CLEAR]);
}
