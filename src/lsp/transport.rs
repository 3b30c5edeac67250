//! Messages on standard input and output.
//!
//! `lsp_server`'s own reader ends at the first malformed message, and allocates whatever length a
//! header claims. This one answers with an error and goes on.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::Sender;
use std::thread;

use lsp_server::{ErrorCode, Message, Notification, RequestId, Response, ResponseError};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::server::Event;
use crate::project::MAX_FILE_BYTES;

/// A message can hold the largest file that is read, with every byte escaped.
const MAX_MESSAGE_BYTES: u64 = 2 * MAX_FILE_BYTES;
const MAX_HEADER_BYTES: u64 = 64 << 10;
const LENGTH: &str = "content-length:";

/// Something that is no message of the protocol.
pub struct Malformed {
    /// The id that it seems to have, or else `null`.
    id: Json,
    code: ErrorCode,
    cause: String,
}

/// Starts the thread that reads standard input.
pub fn listen(events: Sender<Event>) {
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Ok(Some(body)) = read_body(&mut input) {
            let _ = events.send(Event::Received(body.and_then(|body| parse(&body))));
        }
        let _ = events.send(Event::ClientLeft);
    });
}

/// Reads one message's bytes. Returns `None` at the end of the input.
fn read_body(input: &mut impl BufRead) -> io::Result<Option<Result<Vec<u8>, Malformed>>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if line.trim().is_empty() {
            break;
        }
        // After a message of unknown length, the next header follows its body on the same line.
        if let Some((_, number)) = line.rsplit_once(LENGTH) {
            length = number.trim().parse::<u64>().ok();
        }
    }
    let Some(length) = length.filter(|length| *length <= MAX_MESSAGE_BYTES) else {
        let cause = format!("a message needs a Content-Length of at most {MAX_MESSAGE_BYTES}");
        return Ok(Some(Err(Malformed { id: Json::Null, code: ErrorCode::ParseError, cause })));
    };
    let mut body = Vec::new();
    let is_whole = input.take(length).read_to_end(&mut body)? as u64 == length;
    Ok(is_whole.then_some(Ok(body)))
}

fn parse(body: &[u8]) -> Result<Message, Malformed> {
    let json: Json = serde_json::from_slice(body).map_err(|cause| Malformed {
        id: Json::Null,
        code: ErrorCode::ParseError,
        cause: format!("the message is no JSON: {cause}"),
    })?;
    let id = json.get("id").cloned();
    let message = json.is_object().then(|| serde_json::from_value(json).ok()).flatten();
    match message {
        // With an id that is no number or text, a request would pass for a notification.
        Some(message) if id.is_none() || !matches!(message, Message::Notification(_)) => {
            Ok(message)
        }
        _ => Err(Malformed {
            id: id.filter(|id| id.is_number() || id.is_string()).unwrap_or_default(),
            code: ErrorCode::InvalidRequest,
            cause: "this is no request, response or notification".to_owned(),
        }),
    }
}

pub fn error(code: ErrorCode, message: impl Into<String>) -> ResponseError {
    ResponseError { code: code as i32, message: message.into(), data: None }
}

pub fn refuse(Malformed { id, code, cause }: Malformed) -> io::Result<()> {
    // A `Response` cannot have the id `null`.
    let text = json!({"jsonrpc": "2.0", "id": id, "error": error(code, cause)}).to_string();
    let mut output = io::stdout().lock();
    write!(output, "Content-Length: {}\r\n\r\n{text}", text.len())?;
    output.flush()
}

pub fn respond(id: RequestId, response_result: Result<Json, ResponseError>) -> io::Result<()> {
    send(Response { id, response_result })
}

pub fn notify(method: &str, parameters: impl Serialize) -> io::Result<()> {
    send(Notification::new(method.to_owned(), parameters))
}

pub fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}
