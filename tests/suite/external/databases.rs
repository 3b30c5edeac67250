//! Real PostgreSQL and MariaDB servers.

use std::process::Command;

use serde_json::json;

use super::{Service, assert_fails, project, succeed};
use crate::sandbox::Sandbox;

const MYSQL_CIPHER: &str = "[\"SELECT 'cipher', variable_value FROM information_schema.session_status \
    WHERE variable_name = 'ssl_cipher' AND %s > ''\"]";

struct Database {
    service: Service,
    /// Salt's name for the source.
    name: &'static str,
}

fn both_databases() -> impl Iterator<Item = Database> {
    ["postgres", "mysql"].into_iter().map_while(Database::named)
}

impl Database {
    fn named(name: &'static str) -> Option<Self> {
        Service::named(&name.to_uppercase()).map(|service| Self { service, name })
    }

    /// Runs statements with the server's own client, and returns what that prints.
    fn execute(&self, statements: &str) -> String {
        let Service { port, secret } = &self.service;
        let (program, words): (_, &[&str]) = match self.name {
            "postgres" => ("psql", &["-XqtA", "-h127.0.0.1", "-Usalt", "-dpostgres", "-c"]),
            _ => (
                "mariadb",
                &[
                    "--no-defaults",
                    "--default-character-set=utf8mb4",
                    "-N",
                    "-h127.0.0.1",
                    "-usalt",
                    "salt",
                    "-e",
                ],
            ),
        };
        let variables = [
            ("PGPASSWORD", secret),
            ("MYSQL_PWD", secret),
            ("PGPORT", port),
            ("MYSQL_TCP_PORT", port),
        ];
        succeed(Command::new(program).args(words).arg(statements).envs(variables)).trim().to_owned()
    }

    /// A project whose one source makes these queries of the server.
    fn project(&self, queries: &str) -> Sandbox {
        self.project_with(&format!("pass: {}", self.service.secret), queries)
    }

    fn project_with(&self, options: &str, queries: &str) -> Sandbox {
        let name = self.name;
        let port = &self.service.port;
        let database = if name == "postgres" { "postgres" } else { "salt" };
        project(&format!(
            "{name}: {{host: 127.0.0.1, port: {port}, user: salt, db: {database}, {options}}}\next_pillar:\n  - {name}: {queries}"
        ))
    }
}

#[test]
fn rows_keep_their_types_and_no_rows_is_empty() {
    for database in both_databases() {
        database.execute(
            "CREATE TABLE typed (id text, n int, x float, t text, d date, none int);
             INSERT INTO typed VALUES ('web1', 4, 2, 'naïve 007', '2024-02-29', NULL)",
        );
        let project =
            database.project("{rows: {query: 'SELECT * FROM typed WHERE id = %s', depth: 1}}");
        let all = project.json("vars --all --allow-net");
        assert_eq!(
            all["web1"]["rows"],
            json!({"web1": {"n": 4, "x": 2.0, "t": "naïve 007", "d": "2024-02-29", "none": null}})
        );
        assert_eq!(all["web2"]["rows"], json!({}));
    }
}

#[test]
fn rows_that_fill_many_packets_all_arrive() {
    for database in both_databases() {
        let numbers = if database.name == "postgres" {
            "generate_series(1, 20000) AS seq"
        } else {
            "seq_1_to_20000"
        };
        let project = database.project(&format!(
            "{{rows: 'SELECT seq, seq * 2 FROM {numbers} WHERE %s IS NOT NULL'}}"
        ));
        let rows = project.json("get web1 rows --allow-net");
        assert_eq!((rows.as_object().unwrap().len(), &rows["20000"]), (20_000, &json!(40_000)));
    }
}

#[test]
fn the_id_is_bound_and_never_pasted() {
    for database in both_databases() {
        let project = database.project("[\"SELECT 'id', %s\"]");
        project.write("grains/o'neil \\%s.yaml", "{}");
        assert_eq!(project.json(r#"get "o'neil \\%s" id --allow-net"#), "o'neil \\%s");
    }
}

#[test]
fn a_query_cannot_write() {
    for database in both_databases() {
        database.execute("CREATE TABLE kept (id text); INSERT INTO kept VALUES ('web1')");
        for query in
            ["DELETE FROM kept WHERE id = %s", "DELETE FROM kept WHERE id = %s RETURNING id"]
        {
            assert_fails(&database.project(&format!("['{query}']")), "", &[database.name]);
        }
        assert_eq!(database.execute("SELECT count(*) FROM kept"), "1");
    }
}

#[test]
fn a_refusal_has_the_servers_words_and_not_the_password() {
    for database in both_databases() {
        let stderr = assert_fails(
            &database.project_with("pass: made-up", "['SELECT %s']"),
            "",
            &["password", &database.service.port],
        );
        assert!(!stderr.contains("made-up"), "{stderr}");
        assert_fails(
            &database.project("['SELECT a, b FROM absent WHERE id = %s']"),
            "",
            &["absent"],
        );
    }
}

#[test]
fn a_slow_query_is_given_up() {
    for database in both_databases() {
        let sleep = if database.name == "postgres" { "pg_sleep" } else { "sleep" };
        assert_fails(
            &database.project(&format!("['SELECT %s, {sleep}(60)']")),
            "--timeout 1",
            &["timed out"],
        );
    }
}

#[test]
fn mysql_trusts_the_configured_authority_only() {
    let Some(database) = Database::named("mysql") else { return };
    let with = |authority: &str| {
        database.project_with(
            &format!("pass: {}, ssl: {{ca: {authority}}}", database.service.secret),
            MYSQL_CIPHER,
        )
    };
    let trusted = with(&std::env::var("WHOWINS_TEST_DATABASE_CA").unwrap());
    assert_ne!(trusted.json("get web1 cipher --allow-net"), "");
    assert_fails(
        &with(&std::env::var("WHOWINS_TEST_SEALED_VAULT_CA").unwrap()),
        "",
        &["certificate"],
    );
}

#[test]
fn mysql_is_encrypted_unless_told_otherwise() {
    let Some(database) = Database::named("mysql") else { return };
    let cipher = |options: &str| {
        let project = database
            .project_with(&format!("pass: {}, {options}", database.service.secret), MYSQL_CIPHER);
        project.json("get web1 cipher --allow-net")
    };
    assert_ne!(cipher(""), "");
    assert_eq!(cipher("ssl: false"), "");
}

#[test]
fn postgres_follows_the_modes_of_libpq_and_never_falls_back_to_the_clear() {
    let Some(database) = Database::named("postgres") else { return };
    let project = database.project(
        "[\"SELECT 'tls', ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND %s > ''\"]",
    );
    let authority = std::env::var("WHOWINS_TEST_DATABASE_CA").unwrap();
    let other = std::env::var("WHOWINS_TEST_SEALED_VAULT_CA").unwrap();
    let is_encrypted =
        |variables: &str| project.json(&format!("{variables} get web1 tls --allow-net"));
    let assert_refuses = |variables: &str, cause: &str| {
        let run = project.run(&format!("{variables} get web1 tls --allow-net"));
        assert!(run.code == 3 && run.stderr.contains(cause), "{variables}: {run:?}");
    };
    assert_eq!(is_encrypted(""), true);
    assert_eq!(is_encrypted("PGSSLMODE=require"), true);
    assert_eq!(is_encrypted(&format!("PGSSLMODE=verify-full PGSSLROOTCERT={authority}")), true);
    assert_eq!(is_encrypted(&format!("PGSSLROOTCERT=system SSL_CERT_FILE={authority}")), true);
    assert_eq!(is_encrypted("PGSSLMODE=disable"), false);
    assert_refuses("PGSSLMODE=verify-ca", "certificate");
    assert_refuses(&format!("PGSSLROOTCERT={other}"), "certificate");
    assert_refuses("PGSSLMODE=required", "no mode");

    // The certificate is for 127.0.0.1.
    project.write("master", project.read("master").replace("127.0.0.1", "localhost"));
    assert_eq!(is_encrypted(&format!("PGSSLMODE=verify-ca PGSSLROOTCERT={authority}")), true);
    assert_refuses(&format!("PGSSLMODE=verify-full PGSSLROOTCERT={authority}"), "certificate");

    project.write("user/.postgresql/root.crt", std::fs::read(other).unwrap());
    assert_refuses("HOME=user", "certificate");
}
