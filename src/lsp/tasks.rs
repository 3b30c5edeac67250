//! The kinds of work that the server has, and what they give.

use lsp_server::ErrorCode;

use super::diagnostics::Findings;
use super::requests::Reply;
use super::transport;
use super::workspace::Workspace;
use crate::live::{JobKind, Pace};

/// Each kind has a thread of its own, so a request waits only for earlier ones of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    Load,
    Check,
    Hover,
    Definition,
    References,
    Completion,
    Hints,
    Actions,
    PrepareRename,
    Rename,
    Render,
}

pub enum Answer {
    /// It is `None` if nothing has changed.
    Loaded(Option<Box<Workspace>>),
    Checked(Box<Findings>),
    Reply(Reply),
}

impl JobKind for Task {
    type Answer = Answer;

    /// What the client asks unbidden, and what resolves the whole fleet, has a pool of its own.
    fn pace(self) -> Pace {
        match self {
            Self::Check => Pace::Background(0),
            Self::Hints => Pace::Background(1),
            Self::Actions => Pace::Background(2),
            Self::Rename => Pace::Background(3),
            _ => Pace::Prompt,
        }
    }

    fn crashed(message: String) -> Answer {
        let message = format!("whowins failed, which is a bug worth reporting: {message}");
        Answer::Reply(Err(transport::error(ErrorCode::InternalError, message)))
    }
}

impl Answer {
    pub fn into_reply(self) -> Reply {
        match self {
            Self::Reply(reply) => reply,
            Self::Loaded(_) | Self::Checked(_) => Ok(serde_json::Value::Null),
        }
    }
}
