//! Requests as a server sees them: how many, with which headers, and what happens when it
//! misbehaves.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;

use serde_json::json;

use super::{assert_fails, project};

/// A web server on a port of its own, which records what it is asked.
struct Server {
    url: String,
    /// The head of each request.
    requests: Arc<Mutex<Vec<String>>>,
    connections: Arc<AtomicUsize>,
}

impl Server {
    /// `reply` makes the whole response from the path.
    fn start(reply: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, requests: Arc::default(), connections: Arc::default() };
        let reply = Arc::new(reply);
        let requests = server.requests.clone();
        let connections = server.connections.clone();
        let serve = move |mut stream: TcpStream| {
            let mut lines =
                BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
            loop {
                let head = lines
                    .by_ref()
                    .take_while(|line| !line.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n");
                let Some(path) = head.split(' ').nth(1) else { return };
                requests.lock().unwrap().push(head.clone());
                if stream.write_all(reply(path).as_bytes()).is_err() {
                    return;
                }
            }
        };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                connections.fetch_add(1, Relaxed);
                let serve = serve.clone();
                thread::spawn(move || serve(stream));
            }
        });
        server
    }

    fn port(&self) -> &str {
        self.url.rsplit(':').next().unwrap()
    }

    /// The path of each request so far.
    fn paths(&self) -> Vec<String> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .map(|head| head.split(' ').nth(1).unwrap().to_owned())
            .collect()
    }
}

fn response(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

fn redirect(location: &str) -> String {
    response(&format!("307 Temporary Redirect\r\nLocation: {location}"), "")
}

#[test]
fn nothing_is_requested_without_consent() {
    let server = Server::start(|_| response("200 OK", "{}"));
    let url = &server.url;
    let port = server.port();
    let project = project(&format!(
        "kv: {{consul.port: {port}, etcd.port: {port}}}
postgres: {{host: 127.0.0.1, port: {port}}}
mysql: {{host: 127.0.0.1, port: {port}}}
vault: {{url: '{url}', auth: {{token: t}}}}
ext_pillar:
  - http_json: {{url: '{url}'}}
  - http_yaml: {{url: '{url}'}}
  - consul: kv root=a
  - etcd: kv root=/a
  - vault: secret/a
  - postgres: ['SELECT %s']
  - mysql: ['SELECT %s']
  - git: ['master {url}/a.git']"
    ));
    let run = project.run("vars web1 --allow-exec --verbose");
    assert_eq!((run.code, run.stderr.matches("--allow-net").count()), (3, 8), "{}", run.stderr);
    assert_eq!(server.connections.load(Relaxed), 0);
}

#[test]
fn each_question_is_asked_once_over_one_connection() {
    let server = Server::start(|path| response("200 OK", &json!({path: 1}).to_string()));
    let project = project(&format!(
        "ext_pillar:\n  - http_json: {{url: '{}/<role>', with_grains: true}}",
        server.url
    ));
    project.write("grains/db1.yaml", "role: db\n");
    let all = project.json("vars --all --allow-net");
    assert_eq!(
        (&all["db1"]["/db"], &all["web1"]["/web"], &all["web2"]["/web"]),
        (&json!(1), &json!(1), &json!(1))
    );
    assert_eq!(server.paths(), ["/db", "/web"]);
    assert_eq!(server.connections.load(Relaxed), 1);
}

#[test]
fn sources_are_asked_side_by_side_and_merged_in_order() {
    // Neither is answered until both have been asked.
    let both = Barrier::new(2);
    let server = Server::start(move |path| {
        both.wait();
        response("200 OK", &json!({"last": path}).to_string())
    });
    let project = project(&format!(
        "ext_pillar:\n  - http_json: {0}/first\n  - http_yaml: {0}/second",
        server.url
    ));
    assert_eq!(project.json("get web1 last --allow-net"), "/second");
}

#[test]
fn an_id_is_one_escaped_segment() {
    let server = Server::start(|_| response("200 OK", "{}"));
    let project = project(&format!("ext_pillar:\n  - http_json: {}/hosts/%s", server.url));
    project.write("grains/a b?c#d.yaml", "{}");
    assert_eq!(project.json("vars 'a b?c#d' --allow-net"), json!({"files": true}));
    assert_eq!(server.paths(), ["/hosts/a%20b%3Fc%23d"]);
}

#[test]
fn a_token_never_follows_a_redirect_to_another_server() {
    let other = Server::start(|_| response("200 OK", "{}"));
    let elsewhere = other.url.clone();
    let server = Server::start(move |path| redirect(&format!("{elsewhere}{path}")));
    let url = &server.url;
    let port = server.port();
    for source in [
        format!("vault: {{url: '{url}', auth: {{token: made-up}}}}\next_pillar: [vault: secret/a]"),
        format!(
            "vault: {{url: '{url}', auth: {{method: approle, role_id: made-up}}}}\next_pillar: [vault: secret/a]"
        ),
        format!("kv: {{consul.port: {port}, consul.token: made-up}}\next_pillar: [consul: kv]"),
        format!("ext_pillar: [http_json: {{url: '{url}', header_dict: {{X-Key: made-up}}}}]"),
    ] {
        let stderr = assert_fails(&project(&source), "", &["redirects to", &other.url]);
        assert!(!stderr.contains("made-up"), "{stderr}");
    }
    assert_eq!(other.connections.load(Relaxed), 0);
}

#[test]
fn a_redirect_within_the_server_is_followed_but_not_for_ever() {
    let server = Server::start(|path| match path {
        "/old" => redirect("/new"),
        "/new" => response("200 OK", r#"{"moved": true}"#),
        _ => redirect(path),
    });
    let source = |path| {
        format!(
            "ext_pillar: [http_json: {{url: '{}{path}', header_dict: {{X-Key: k}}}}]",
            server.url
        )
    };
    assert_eq!(project(&source("/old")).json("get web1 moved --allow-net"), true);
    assert!(server.requests.lock().unwrap()[1].to_lowercase().contains("x-key: k"));
    assert_fails(&project(&source("/loop")), "", &["redirects more than"]);
}

#[test]
fn a_reply_in_chunks_is_read_whole() {
    let server = Server::start(|_| {
        let chunks = (0..2000)
            .map(|index| format!("key{index}: {index}\n"))
            .map(|it| format!("{:x}\r\n{it}\r\n", it.len()));
        format!(
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{}0\r\n\r\n",
            chunks.collect::<String>()
        )
    });
    let pillar = project(&format!("ext_pillar: [http_yaml: '{}']", server.url))
        .json("vars web1 --allow-net");
    assert_eq!((pillar.as_object().unwrap().len(), &pillar["key1999"]), (2001, &json!(1999)));
}

#[test]
fn a_bad_reply_is_a_failure_that_shows_no_credential() {
    let server = Server::start(|path| match path.split('?').next().unwrap() {
        "/page" => response("200 OK", "<html>"),
        "/list" => response("200 OK", "[1]"),
        "/stalls" => "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{}".to_owned(),
        _ => response("500 Internal Server Error", &format!("cannot serve {path}")),
    });
    let address = server.url.strip_prefix("http://").unwrap();
    for (path, cause) in [
        ("page", "no JSON"),
        ("list", "not a dictionary"),
        ("stalls", "timed out"),
        ("down", "HTTP 500"),
    ] {
        let project = project(&format!(
            "ext_pillar: [http_json: 'http://u:made-up-1@{address}/{path}?key=made-up-2']"
        ));
        let stderr = assert_fails(
            &project,
            if path == "stalls" { "--timeout 1" } else { "" },
            &["master:3", "http_json", cause],
        );
        assert!(!stderr.contains("made-up"), "{stderr}");
    }
}

#[test]
fn a_silent_server_is_not_waited_for_once_for_each_minion() {
    let server = Server::start(|_| String::new());
    let project = project(&format!("ext_pillar: [http_json: '{}/%s']", server.url));
    for index in 0..12 {
        project.write(&format!("grains/n{index}.yaml"), "{}");
    }
    let run = project.run("vars --all --allow-net --timeout 0.5");
    assert!(run.code == 3 && run.stderr.contains("timed out"), "{run:?}");
    assert!(server.paths().len() <= 2, "{:?}", server.paths());
}

#[test]
fn a_password_is_not_shown_whatever_it_holds() {
    let server = Server::start(|path| {
        response("500 Internal Server Error", &format!("cannot serve {path}"))
    });
    let address = server.url.strip_prefix("http://").unwrap();
    let mut urls = Vec::from(
        ["/", "?", "#", "@"].map(|mark| format!("http://me:left{mark}right@{address}/a")),
    );
    urls.extend(
        ["key=left", "key=left@right", "left"].map(|query| format!("http://{address}/a?{query}")),
    );
    for url in urls {
        let project = project(&format!(
            "vault: {{url: '{url}', auth: {{token: t}}}}\next_pillar: [http_json: '{url}', vault: secret/a]"
        ));
        for line in
            ["vars web1 --verbose", "explain web1 files --allow-net --verbose", "check --allow-net"]
        {
            let run = project.run(line);
            let printed = run.stdout + &run.stderr;
            assert!(
                run.code == 3 && !printed.contains("left") && !printed.contains("right"),
                "{url}: {printed}"
            );
        }
    }
    let stderr = assert_fails(
        &project(&format!("ext_pillar: [git: ['master http://{address}/left@right/a']]")),
        "",
        &["git"],
    );
    assert!(!stderr.contains("left"), "{stderr}");
}

#[test]
fn a_busy_server_is_asked_again() {
    let asked = AtomicUsize::new(0);
    let server = Server::start(move |_| match asked.fetch_add(1, Relaxed) {
        0 => response("429 Too Many Requests\r\nRetry-After: 0", ""),
        1 => response("503 Service Unavailable", ""),
        _ => response("200 OK", r#"{"port": 80}"#),
    });
    assert_eq!(
        project(&format!("ext_pillar: [http_json: '{}']", server.url))
            .json("get web1 port --allow-net"),
        80
    );
    assert_eq!(server.paths().len(), 3);
}

#[test]
fn a_server_that_stays_busy_is_not_waited_for_once_for_each_minion() {
    let server = Server::start(|_| response("503 Service Unavailable", ""));
    let run = project(&format!("ext_pillar: [http_json: '{}/%s']", server.url))
        .run("vars --all --allow-net");
    assert!(run.code == 3 && run.stderr.contains("HTTP 503"), "{run:?}");
    assert_eq!(server.paths(), [vec!["/web1"; 6], vec!["/web2"]].concat());
}

#[test]
fn a_pause_that_is_longer_than_the_timeout_is_not_begun() {
    for pause in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let server = Server::start(move |_| {
            response(&format!("429 Too Many Requests\r\nRetry-After: {pause}"), "")
        });
        assert_fails(
            &project(&format!("ext_pillar: [http_json: '{}']", server.url)),
            "",
            &["HTTP 429"],
        );
        assert_eq!(server.paths().len(), 1);
    }
}

/// Only Consul 1.11 and later sends this header.
#[test]
fn keys_that_consul_says_it_has_filtered_are_a_gap() {
    let listing = r#"[{"Key": "app/port", "Value": "ODA="}]"#;
    let server =
        Server::start(|_| response("200 OK\r\nX-Consul-Results-Filtered-By-ACLs: true", listing));
    let port = server.port();
    let project =
        project(&format!("kv: {{consul.port: {port}}}\next_pillar: [consul: kv root=app]"));
    let run = project.run("get web1 port --allow-net");
    assert!(
        run.code == 3 && run.stdout.trim() == "port=80" && run.stderr.contains("ACLs"),
        "{run:?}"
    );
}
