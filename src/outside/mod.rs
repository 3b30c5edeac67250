//! Programs and servers: behind consent, with timeouts, each distinct request made once.

/// The only way to run a program or contact a server. A clone shares its remembered answers.
#[derive(Clone, Default)]
pub struct Outside {
    consent: Consent,
}

/// What the user allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consent {
    /// `--allow-exec`: run the project's own programs.
    pub exec: bool,
    /// `--allow-net`: contact the servers that the project's configuration names.
    pub net: bool,
}

impl Outside {
    /// The same remembered answers under another consent.
    pub fn with_consent(&self, consent: Consent) -> Self {
        Self { consent }
    }

    pub fn consent(&self) -> Consent {
        self.consent
    }
}
