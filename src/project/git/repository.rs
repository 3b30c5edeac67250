//! Asking git for commits and objects. Only plumbing that reads the object database is run, so no
//! hook, filter, pager or transport that a repository's configuration names can start.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{MAX_FILE_BYTES, disk};

/// These would point git at another repository than the one it is run in.
pub const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

pub struct Repository {
    /// The top of the working tree, or the directory of a bare repository.
    pub(super) top: PathBuf,
    is_bare: bool,
    reader: Mutex<Option<Reader>>,
}

/// One `git cat-file --batch` that serves every object.
struct Reader {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Repository {
    /// The repository whose working tree holds `directory`.
    pub fn around(directory: &Path) -> Result<Self> {
        let top = run(git(directory).args(["rev-parse", "--show-toplevel"])).map_err(|cause| {
            Diagnostic::new(format!("{} is in no git repository that can be read: {cause}", directory.display()))
        })?;
        Ok(Self { top: top.into(), is_bare: false, reader: Mutex::default() })
    }

    /// The way from the top of the repository to `directory`, with a `/` at its end unless it is empty.
    pub fn prefix_of(directory: &Path) -> Option<String> {
        run(git(directory).args(["rev-parse", "--show-prefix"])).ok()
    }

    pub fn bare(directory: &Path) -> Self {
        Self { top: directory.to_owned(), is_bare: true, reader: Mutex::default() }
    }

    /// The id of the commit that a revision names.
    pub fn commit(&self, revision: &str) -> Result<String> {
        let name = format!("{revision}^{{commit}}");
        run(self.git().args(["rev-parse", "--verify", "--quiet", "--end-of-options", &name]))
            .map_err(|_| Diagnostic::new(format!("git knows no revision {revision}")))
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        run(self.git().args(["merge-base", &self.commit(one)?, &self.commit(other)?])).map_err(|_| {
            Diagnostic::new(format!("{one} and {other} have no commit in common"))
                .with_help("a shallow clone may lack it: git fetch --unshallow")
        })
    }

    /// The contents of the object with this name.
    pub(super) fn object(&self, name: &str) -> io::Result<Vec<u8>> {
        let mut slot = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        // A reader that failed may have stopped in the middle of a reply, so it is not put back.
        let mut reader = slot.take().map_or_else(|| Reader::start(self.git()), Ok)?;
        let contents = reader.ask(name)?;
        *slot = Some(reader);
        Ok(contents)
    }

    fn git(&self) -> Command {
        let mut command = git(&self.top);
        if self.is_bare {
            command.env("GIT_DIR", &self.top);
        }
        command
    }
}

impl Reader {
    fn start(mut git: Command) -> io::Result<Self> {
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn()?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).expect("both pipes were asked for");
        Ok(Self { child, requests, replies: BufReader::new(replies) })
    }

    fn ask(&mut self, name: &str) -> io::Result<Vec<u8>> {
        self.requests.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or_else(|| io::Error::other(format!("this clone lacks the git object {name}")))?;
        if size > MAX_FILE_BYTES {
            return Err(disk::too_large());
        }
        let mut contents = vec![0; size as usize + 1];
        self.replies.read_exact(&mut contents)?;
        contents.pop();
        Ok(contents)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Either can fail only if git has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn git(directory: &Path) -> Command {
    let mut command = Command::new("git");
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    // A partial clone would fetch what it lacks; older versions of git heed only the second setting.
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("GIT_OPTIONAL_LOCKS", "0");
    command.current_dir(directory).args(["--no-pager", "-c", "core.fsmonitor="]).stdin(Stdio::null());
    command
}

/// The line that git printed, or its complaint.
fn run(git: &mut Command) -> std::result::Result<String, String> {
    let output = git.output().map_err(|error| format!("git cannot be run: {}", disk::describe(&error)))?;
    let first_line = |bytes: &[u8]| String::from_utf8_lossy(bytes).lines().next().unwrap_or_default().to_owned();
    if output.status.success() {
        Ok(first_line(&output.stdout))
    } else {
        Err(first_line(&output.stderr).trim_start_matches("fatal: ").to_owned())
    }
}
