//! Fetching one commit of a git remote, shallow and bare, into the private temporary folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::url::{ESCAPE_HINT, Url};
use super::{Answer, Failure, Output, Outside, Program, Tool, leftovers, without_credentials};
use crate::project::git::REPOSITORY_VARIABLES;

/// A commit to fetch. Equal remotes are fetched once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Remote {
    pub url: String,
    /// Branches or tags; the first that the remote has is fetched.
    pub names: Vec<String>,
}

/// A commit, and the bare repository that it was fetched into.
pub struct Fetched {
    pub repository: PathBuf,
    pub commit: String,
    /// The branch or tag that was found.
    pub name: String,
}

impl Outside {
    /// Fetches the newest commit of a branch or tag. A repository on this machine needs no consent.
    pub fn fetch_commit(&self, remote: &Remote) -> Answer<Fetched> {
        let is_local = remote.url.starts_with('/') || remote.url.starts_with("file://");
        if !is_local && !self.consent.net {
            return Failure::may_not_contact(without_credentials(&remote.url)).into();
        }
        self.shared.commits.once(remote, || self.fetch_into_new_repository(remote))
    }

    fn fetch_into_new_repository(&self, remote: &Remote) -> Result<Fetched, Failure> {
        let server = Url::split(&remote.url).host_for_log();
        let _step = tracing::info_span!("fetch", server).entered();
        // A random number stands for the contents, so that each fetch gets a folder of its own.
        let repository = leftovers::folder_for(&fastrand::u64(..), |_| Ok(()))?;
        let git = |arguments: &[&str]| self.git(remote, &repository, arguments);
        git(&["init", "--quiet", "--bare", "--template="])?;
        let listing = git(&["ls-remote", "--heads", "--tags", "--", &remote.url])?;
        let (name, reference) = remote.first_listed(&String::from_utf8_lossy(&listing.stdout))?;
        let fetch = ["fetch", "--quiet", "--depth=1", "--no-tags", "--no-auto-gc", "--"];
        git(&[&fetch[..], &[&remote.url, &reference]].concat())?;
        let commit = git(&["rev-parse", "FETCH_HEAD^{commit}"])?;
        let commit = String::from_utf8_lossy(&commit.stdout).trim().to_owned();
        Ok(Fetched { repository, commit, name: name.to_owned() })
    }

    /// Runs git in `repository`. A failure names the remote, without its credentials.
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
        let mut cause = cause.to_owned();
        for secret in [parts.user, parts.query] {
            // The usual user `git` is no secret, and masking it would garble git's own words.
            if secret.len() > "git".len() {
                cause = cause.replace(secret, "***");
            }
        }
        Err(Failure::Failed(format!("cannot fetch {url}: {cause}")))
    }
}

impl Remote {
    /// The first of the names that the output of `git ls-remote` has, and its full reference.
    fn first_listed(&self, listing: &str) -> Result<(&str, String), Failure> {
        for name in &self.names {
            for reference in [format!("refs/heads/{name}"), format!("refs/tags/{name}")] {
                if listing.split_whitespace().any(|listed| listed == reference) {
                    return Ok((name, reference));
                }
            }
        }
        let url = without_credentials(&self.url);
        Err(Failure::Failed(format!("{url} has no branch or tag {}", self.names.join(" or "))))
    }
}
