//! The further views: each is narrowed by the pattern, follows a save, and leads into Explore.

use super::driver::{Explorer, SHOP};

fn shop() -> Explorer {
    Explorer::of_files(SHOP)
}

#[test]
fn fleet_leads_to_the_odd_one_out_and_back() {
    let mut it = shop();
    it.press("w").shows(&["8080", "2 █", "group_vars/web.yml:1"]).shows(&["5432", "1 █", "db1"]);
    it.press("↓ Enter").shows(&["Variables of db1"]).press("Esc").shows(&["›", "5432"]);
    it.save("host_vars/web2.yml", "port: 1\n").shows(&["3 values on 3 nodes"]);
    it.press("p 'web' Enter").lacks("5432").shows(&["whowins where port --limit web"]);
}

#[test]
fn fleet_counts_the_nodes_that_lack_the_key() {
    shop().press("→ ↑ 2").shows(&["undefined", "1 █", "db1"]);
}

#[test]
fn compare_shows_only_what_differs() {
    let mut it = shop();
    it.press("c ↓ ↓ c").shows(&["Only web1 has web"]).shows(&[
        "port",
        "8080",
        "web.yml:1",
        "5432",
        "db.yml:1",
    ]);
    it.lacks("zone").shows(&["whowins compare web1 db1"]);
}

#[test]
fn changes_are_against_the_last_save_or_the_start() {
    let mut it = shop();
    it.replace("group_vars/web.yml", "8080", "1")
        .replace("hosts.ini", "db1", "db1\ndb2")
        .press("4");
    it.shows(&["+ added", "db2"]).lacks("8080 → 1").press("b ↓ Enter").shows(&[
        "port",
        "8080 → 1",
        "2 nodes: web",
    ]);
    it.press("b 'nowhere' Enter").shows(&["! "]);
}

#[test]
fn the_place_for_a_key_opens_in_the_editor() {
    let mut it = shop();
    it.press("p 'web' Enter a")
        .shows(&["One file reaches exactly 2 nodes"])
        .shows(&["✓ group_vars/web.yml"]);
    assert_eq!(it.press("Enter").edited, ["group_vars/web.yml:1"]);
}

#[test]
fn the_tree_of_groups_opens_each_once() {
    let mut it = shop();
    it.replace("hosts.ini", "[db]", "[front:children]\nweb\n[prod:children]\nweb\n[db]");
    it.press("S-Tab z")
        .shows(&["↪ web (also in", "2 nodes"])
        .press("z")
        .shows(&["┏ Groups", "strongest first"]);
}

#[test]
fn problems_lead_to_their_key_and_are_narrowed_by_the_pattern() {
    let mut it = shop();
    it.save("host_vars/web2.yml", "port: 8080\n").press("5");
    it.shows(&["note", "host_vars/web2.yml:1", "port repeats"])
        .shows(&["redundant-override"])
        .shows(&["Fix: remove it"]);
    it.press("Enter").shows(&["Variables of web2"]).shows(&["Why port"]).press("Esc");
    it.press("p 'db' Enter").lacks("port repeats");
}

const WEB_PP: &str = "site-modules/profile/manifests/web.pp";

fn resources_of_web1() -> Explorer {
    let mut it = Explorer::of_example("hiera");
    it.press("↓ ↓ ↓ 7").shows(&["Resources of web1.fra.example.com"]);
    it
}

#[test]
fn a_collector_narrows_the_resources_and_leaves_the_nodes_alone() {
    let mut it = resources_of_web1();
    it.press("p 'Service <| title == nginx'")
        .shows(&["waiting for '|>'"])
        .shows(&["Package[chrony]"]);
    it.press("' |>' Enter").shows(&["1 found"]).lacks("Package[chrony]");
    it.shows(&["~> refreshed by", "File[/etc/nginx/nginx.conf]", "web.pp:21"]);
    it.press("Esc").shows(&["22 resources"]).press("Esc").shows(&["8 nodes"]);
}

#[test]
fn a_parameter_leads_to_the_why_of_its_key() {
    let mut it = resources_of_web1();
    it.press("p 'File <| group == www |>' Enter → ↓")
        .shows(&["content", "↪ profile::web::database_url"]);
    it.shows(&["taken by $database_url of class profile::web"]);
    it.press("Enter")
        .shows(&["Variables of web1.fra.example.com"])
        .shows(&["›", "profile::web::database_url"]);
}

#[test]
fn a_saved_cycle_shows_first_and_goes_when_it_is_mended() {
    let mut it = resources_of_web1();
    it.replace(WEB_PP, "require => Package", "require => Service")
        .press("Home")
        .shows(&["›", "a cycle"]);
    it.shows(&["~> Service[nginx]", "web.pp:21 (notify)"])
        .shows(&["-> File[/etc/nginx/nginx.conf]", "web.pp:20"]);
    it.replace(WEB_PP, "require => Service", "require => Package").lacks("a cycle");
}

#[test]
fn a_key_shows_under_the_merge_that_a_manifest_asks_for() {
    let mut it = Explorer::of_example("hiera");
    it.replace(
        "manifests/site.pp",
        "node default",
        "$all = hiera_array('ntp::servers')\nnode default",
    );
    it.press("→ / 'ntp::servers' Enter Tab z").shows(&["+", "0.pool.ntp.org", "merged"]);
    it.shows(&["merge: unique, as the manifests ask"]).shows(&["ntp::servers --as-taken"]);
}
