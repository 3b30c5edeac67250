//! `initialize`: what the client can do, and what the server offers.

use std::io;
use std::sync::mpsc::Receiver;

use gen_lsp_types::{InitializeParams, MarkupKind, PositionEncodingKind, WorkspaceFolders};
use lsp_server::{ErrorCode, Message};
use serde_json::{Value as Json, json};

use super::editor::{Abilities, Editor};
use super::requests::RENDER_COMMAND;
use super::server::Event;
use super::text::Encoding;
use super::{Ending, transport};

/// Answers `initialize`, and refuses whatever comes before it. The inner error says how the client
/// has left without one.
pub fn perform(events: &Receiver<Event>) -> io::Result<Result<Editor, Ending>> {
    while let Ok(Event::Received(received)) = events.recv() {
        match received {
            Err(malformed) => transport::refuse(malformed)?,
            Ok(Message::Request(request)) if request.method == "initialize" => {
                match serde_json::from_value(request.params) {
                    Ok(parameters) => {
                        let editor = editor_of(parameters);
                        transport::respond(request.id, Ok(offer(editor.encoding)))?;
                        return Ok(Ok(editor));
                    }
                    Err(cause) => {
                        let error = transport::error(ErrorCode::InvalidParams, cause.to_string());
                        transport::respond(request.id, Err(error))?;
                    }
                }
            }
            Ok(Message::Request(request)) => {
                let error =
                    transport::error(ErrorCode::ServerNotInitialized, "initialize comes first");
                transport::respond(request.id, Err(error))?;
            }
            Ok(Message::Notification(notification)) if notification.method == "exit" => {
                return Ok(Err(Ending::Abrupt));
            }
            Ok(_) => {}
        }
    }
    Ok(Err(Ending::Orderly))
}

/// Nothing is taken from `initializationOptions`: a workspace can set those, and must not be able to
/// grant consent.
fn editor_of(parameters: InitializeParams) -> Editor {
    let first_folder = match parameters.workspace_folders_initialize_params.workspace_folders {
        Some(WorkspaceFolders::WorkspaceFolderList(folders)) => folders.into_iter().next(),
        _ => None,
    };
    #[allow(deprecated, reason = "some clients send nothing else")]
    let root = first_folder.map(|folder| folder.uri).or(parameters.root_uri);
    let can = parameters.capabilities;
    let encodings = can.general.and_then(|it| it.position_encodings).unwrap_or_default();
    let offers_bytes = encodings.contains(&PositionEncodingKind::UTF8);
    let hover_formats = can.text_document.and_then(|it| it.hover?.content_format);
    let abilities = Abilities {
        lacks_markdown: hover_formats.is_some_and(|it| !it.contains(&MarkupKind::Markdown)),
        shows_documents: can.window.and_then(|it| it.show_document).is_some_and(|it| it.support),
        refreshes_hints: can.workspace.and_then(|it| it.inlay_hint?.refresh_support) == Some(true),
    };
    Editor::new(
        root.as_ref(),
        if offers_bytes { Encoding::Utf8 } else { Encoding::Utf16 },
        abilities,
    )
}

fn offer(encoding: Encoding) -> Json {
    const INCREMENTAL: u8 = 2;
    json!({
        "serverInfo": {"name": "whowins", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "positionEncoding": if encoding == Encoding::Utf8 { "utf-8" } else { "utf-16" },
            "textDocumentSync": {"openClose": true, "change": INCREMENTAL, "save": true},
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "completionProvider": {"triggerCharacters": [".", "'", "\""]},
            "renameProvider": {"prepareProvider": true},
            "inlayHintProvider": true,
            "codeActionProvider": true,
            "executeCommandProvider": {"commands": [RENDER_COMMAND]},
        },
    })
}
