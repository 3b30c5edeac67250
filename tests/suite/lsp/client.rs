//! The server's standard input and output, for what no editor would send, and for many questions.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::neovim::lines_of_hover;
use crate::sandbox::{PROGRAM, Sandbox};
use crate::terminal::pty::PATIENCE;

pub struct Client<'a> {
    sandbox: &'a Sandbox,
    pub child: Child,
    messages: Receiver<Value>,
    last_id: u64,
    /// What the server has sent unasked.
    pub unasked: Vec<Value>,
    /// The latest diagnostics of each file that has some.
    pub diagnostics: BTreeMap<String, Value>,
}

impl<'a> Client<'a> {
    pub fn start(sandbox: &'a Sandbox, options: &[&str]) -> Self {
        let mut client = Self::uninitialized(sandbox, options);
        client.initialize(Value::Null);
        client
    }

    pub fn uninitialized(sandbox: &'a Sandbox, options: &[&str]) -> Self {
        let mut command = sandbox.command(PROGRAM);
        command.arg("lsp").args(options).current_dir(&sandbox.home);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).unwrap() > 0 {
                let length =
                    header.strip_prefix("Content-Length: ").unwrap().trim().parse::<usize>();
                let mut body = vec![0; "\r\n".len() + length.unwrap()];
                output.read_exact(&mut body).unwrap();
                let _ = sender.send(serde_json::from_slice(&body).unwrap());
                header.clear();
            }
        });
        Self {
            sandbox,
            child,
            messages,
            last_id: 0,
            unasked: Vec::new(),
            diagnostics: BTreeMap::new(),
        }
    }

    pub fn initialize(&mut self, options: Value) {
        let root = self.uri("");
        let parameters = json!({"processId": null, "rootUri": root, "capabilities": {}, "initializationOptions": options});
        assert_eq!(
            self.ask("initialize", parameters)["capabilities"]["positionEncoding"],
            "utf-16"
        );
        self.notify("initialized", json!({}));
    }

    pub fn uri(&self, file: &str) -> String {
        let path = self.sandbox.root.join(file);
        format!("file://{}", utf8_percent_encode(path.to_str().unwrap(), NON_ALPHANUMERIC))
            .replace("%2F", "/")
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn send(&mut self, body: impl AsRef<[u8]>) {
        let body = body.as_ref();
        self.write([format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat());
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": method, "params": parameters}).to_string());
    }

    /// Sends a request, and returns its id.
    pub fn request(&mut self, method: &str, parameters: Value) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.send(
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": parameters}).to_string(),
        );
        id
    }

    /// The result of a request, which must be the only one under way.
    #[track_caller]
    pub fn ask(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.request(method, parameters);
        let mut response = self.response();
        assert!(response["id"] == id && response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    #[track_caller]
    pub fn response(&mut self) -> Value {
        loop {
            if let Some(response) = self.receive("a response") {
                return response;
            }
        }
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            assert_eq!(self.receive(what), None);
        }
    }

    /// Waits for one message, and returns it if it is a response.
    #[track_caller]
    fn receive(&mut self, awaited: &str) -> Option<Value> {
        let Ok(message) = self.messages.recv_timeout(PATIENCE) else {
            panic!("{awaited} never came; the diagnostics are {:#?}", self.diagnostics)
        };
        if message["method"].is_null() {
            return Some(message);
        }
        if message["method"] == "textDocument/publishDiagnostics" {
            let uri = message["params"]["uri"].as_str().unwrap().to_owned();
            self.diagnostics.insert(uri, message["params"]["diagnostics"].clone());
            self.diagnostics.retain(|_, list| *list != json!([]));
        }
        self.unasked.push(message);
        None
    }

    pub fn open(&mut self, file: &str, text: &str) {
        let document =
            json!({"uri": self.uri(file), "languageId": "yaml", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// The parameters for where `|` stands in a text that the saved file has.
    pub fn at(&self, file: &str, needle: &str) -> Value {
        let text = self.sandbox.read(file);
        let start =
            text.find(&needle.replacen('|', "", 1)).unwrap_or_else(|| panic!("no {needle}"));
        let position = position_after(&text[..start + needle.find('|').unwrap()]);
        json!({"textDocument": {"uri": self.uri(file)}, "position": position})
    }

    #[track_caller]
    pub fn hover(&mut self, file: &str, needle: &str) -> Vec<String> {
        let hover = self.ask("textDocument/hover", self.at(file, needle));
        lines_of_hover(hover["contents"]["value"].as_str().unwrap_or_default())
    }

    /// Waits for the server's end, and returns its exit code.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        while let Ok(message) = self.messages.recv_timeout(PATIENCE) {
            self.unasked.push(message);
        }
        assert!(
            self.messages.try_recv() == Err(mpsc::TryRecvError::Disconnected),
            "it does not end"
        );
        self.child.wait().unwrap().code()
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

/// The position at the end of a text, in UTF-16.
pub fn position_after(text: &str) -> Value {
    let character = text.rsplit('\n').next().unwrap().encode_utf16().count();
    json!({"line": text.matches('\n').count(), "character": character})
}
