//! Fetching one commit of a git remote, shallow and bare, into the private temporary folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::url::{ESCAPE_HINT, Url};
use super::{Answer, Failure, Output, Outside, Program, Tool, leftovers, without_credentials};
use crate::project::git::REPOSITORY_VARIABLES;

/// Two that are equal are made once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Remote {
    pub url: String,
    /// Branches or tags; the first that the remote has is fetched.
    pub names: Vec<String>,
}

pub struct Fetched {
    pub repository: PathBuf,
    pub commit: String,
    /// The branch or tag that was found.
    pub name: String,
}

impl Outside {
    /// A repository on this machine needs no consent.
    pub fn fetch_commit(&self, remote: &Remote) -> Answer<Fetched> {
        let is_local = remote.url.starts_with('/') || remote.url.starts_with("file://");
        if !is_local && !self.consent.net {
            return Failure::may_not_contact(without_credentials(&remote.url)).into();
        }
        self.memory.commits.once(remote, || {
            let server = Url::split(&remote.url).host_for_log();
            let _step = tracing::info_span!("fetch", server).entered();
            let repository = leftovers::folder_for(&fastrand::u64(..), |_| Ok(()))?;
            let git = |arguments: &[&str]| self.git(remote, &repository, arguments);
            git(&["init", "--quiet", "--bare", "--template="])?;
            let listing = git(&["ls-remote", "--heads", "--tags", "--", &remote.url])?;
            let listing = String::from_utf8_lossy(&listing.stdout);
            let mut wanted = remote
                .names
                .iter()
                .flat_map(|name| ["heads", "tags"].map(|of| (name, format!("refs/{of}/{name}"))));
            let Some((name, full)) =
                wanted.find(|(_, full)| listing.split_whitespace().any(|listed| listed == full))
            else {
                let (url, names) = (without_credentials(&remote.url), remote.names.join(" or "));
                return Err(Failure::Failed(format!("{url} has no branch or tag {names}")));
            };
            git(&[
                "fetch",
                "--quiet",
                "--depth=1",
                "--no-tags",
                "--no-auto-gc",
                "--",
                &remote.url,
                &full,
            ])?;
            let commit = git(&["rev-parse", "FETCH_HEAD^{commit}"])?;
            Ok(Fetched {
                commit: String::from_utf8_lossy(&commit.stdout).trim().to_owned(),
                name: name.clone(),
                repository,
            })
        })
    }

    fn git(
        &self,
        remote: &Remote,
        repository: &Path,
        arguments: &[&str],
    ) -> Result<Arc<Output>, Failure> {
        let url = without_credentials(&remote.url);
        let git = REPOSITORY_VARIABLES
            .into_iter()
            .fold(Program::tool(Tool::Git, repository), Program::without_variable)
            .variable("GIT_DIR", repository)
            // No transport that runs a command named in the URL, and no prompts.
            .variable("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh")
            .variable("GIT_NO_LAZY_FETCH", "1")
            .variable("GIT_TERMINAL_PROMPT", "0")
            .variable("SSH_ASKPASS", "false")
            .variable("SSH_ASKPASS_REQUIRE", "force")
            .arguments(arguments)
            .shown_as(format!("git fetch {url}"));
        let output = self.run(&git).result?;
        if output.status.success() {
            return Ok(output);
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let cause = stderr.lines().next().unwrap_or("git failed").trim_start_matches("fatal: ");
        let parts = Url::split(&remote.url);
        if parts.is_ambiguous() {
            // git would quote a piece of the password as the host or the path.
            return Err(Failure::Failed(format!("cannot fetch {url}; {ESCAPE_HINT}")));
        }
        let secrets =
            [parts.user, parts.query].into_iter().filter(|secret| secret.len() > "git".len());
        Err(Failure::Failed(format!(
            "cannot fetch {url}: {}",
            secrets.fold(cause.to_owned(), |cause, secret| cause.replace(secret, "***"))
        )))
    }
}
