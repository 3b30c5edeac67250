//! Asking git for commits and objects. Only plumbing that reads the object database is run, so no
//! hook, filter, pager or transport that a repository's configuration names can start.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Output, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{MAX_FILE_BYTES, Snapshot, disk, normalize};

/// These would point git at another repository than the one it is run in.
pub const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

pub struct Repository {
    /// The top of the working tree, or the directory of a bare repository.
    top: PathBuf,
    /// The `.git` that all of the repository's working trees share.
    git_directory: PathBuf,
    pub(super) is_bare: bool,
    reader: Mutex<Option<ObjectReader>>,
}

/// One `git cat-file --batch` that serves every object.
struct ObjectReader {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Repository {
    /// The repository whose working tree holds `directory`.
    pub fn around(directory: &Path) -> Result<Self> {
        let unreadable = |cause: String| {
            Diagnostic::new(format!(
                "{} is in no git repository that can be read: {cause}",
                directory.display()
            ))
        };
        let places = run(git(directory).args(["rev-parse", "--show-toplevel", "--git-common-dir"]))
            .map_err(unreadable)?;
        let (top, git_directory) = places.split_once('\n').unwrap_or((&places, ".git"));
        let git_directory = normalize(&directory.join(git_directory));
        Ok(Self { top: top.into(), git_directory, is_bare: false, reader: Mutex::default() })
    }

    /// The repository at the top of a working tree, without asking git.
    pub(super) fn at(top: &Path) -> Self {
        Self {
            top: top.to_owned(),
            git_directory: top.join(".git"),
            is_bare: false,
            reader: Mutex::default(),
        }
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn git_directory(&self) -> &Path {
        &self.git_directory
    }

    /// The way from the top of the repository to `directory`, with a `/` at its end unless it is
    /// empty.
    pub fn prefix_of(directory: &Path) -> Option<String> {
        run(git(directory).args(["rev-parse", "--show-prefix"])).ok()
    }

    pub fn bare(directory: &Path) -> Self {
        Self {
            top: directory.to_owned(),
            git_directory: directory.to_owned(),
            is_bare: true,
            reader: Mutex::default(),
        }
    }

    /// Makes the snapshot read the files that change when `HEAD` moves, so that they are watched.
    pub fn follow_head(&self, files: &Snapshot) {
        let Ok(own_directory) = run(self.git().args(["rev-parse", "--absolute-git-dir"])) else {
            return;
        };
        let head = Path::new(&own_directory).join("HEAD");
        let text = files.read_text(&head).unwrap_or_default();
        let branch = text.strip_prefix("ref: ").map(str::trim);
        for name in branch.into_iter().chain(["packed-refs", "reftable/tables.list"]) {
            // One that is absent is watched all the same.
            let _ = files.read(self.git_directory.join(name));
        }
    }

    /// The id of the commit that a revision names.
    pub fn commit(&self, revision: &str) -> Result<String> {
        let name = format!("{revision}^{{commit}}");
        run(self.git().args(["rev-parse", "--verify", "--quiet", "--end-of-options", &name]))
            .map_err(|_| Diagnostic::new(format!("git knows no revision {revision}")))
    }

    /// The id of the last commit that two revisions have in common.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        run(self.git().args(["merge-base", &self.commit(one)?, &self.commit(other)?])).map_err(
            |_| {
                Diagnostic::new(format!("{one} and {other} have no commit in common"))
                    .with_help("a shallow clone may lack it: git fetch --unshallow")
            },
        )
    }

    /// The absolute paths of the submodules that are at another commit in `new` (`None` is the
    /// index) than in `old`, and that are not checked out.
    pub fn absent_submodules_moved(&self, old: &str, new: Option<&str>) -> Result<Vec<PathBuf>> {
        const FORMAT: [&str; 4] = ["-z", "--raw", "--no-renames", "--ignore-submodules=none"];
        let arguments = match new {
            Some(new) => [&["diff-tree"][..], &FORMAT, &["-r", old, new]].concat(),
            None => [&["diff-index"][..], &FORMAT, &["--cached", old]].concat(),
        };
        let changes = self.start(&arguments)?.output()?;
        let fields: Vec<&[u8]> = changes.split(|byte| *byte == 0).collect();
        let mut moved = Vec::new();
        // Each change is `:OLD_MODE NEW_MODE ...`, and then its path. A submodule's mode is 160000.
        for [modes, name] in fields.as_chunks().0 {
            let is_submodule = modes.starts_with(b":160000") || modes.get(8..14) == Some(b"160000");
            let place = self.top.join(OsStr::from_bytes(name));
            if is_submodule && !place.join(".git").exists() {
                moved.push(place);
            }
        }
        Ok(moved)
    }

    /// Starts a command, so that other work can go on while it runs.
    pub(super) fn start(&self, arguments: &[&str]) -> Result<RunningGit> {
        let mut git = self.git();
        git.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        crate::pages::spawn(&mut git)
            .map(RunningGit)
            .map_err(|error| Diagnostic::new(cannot_run(&error)))
    }

    /// The contents of the object with this name.
    pub(super) fn object(&self, name: &str) -> io::Result<Vec<u8>> {
        let mut slot = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        // A reader that failed may have stopped in the middle of a reply, so it is not put back.
        let mut reader = slot.take().map_or_else(|| ObjectReader::start(self.git()), Ok)?;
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

pub(super) struct RunningGit(Child);

impl RunningGit {
    /// What the command prints.
    pub fn output(self) -> Result<Vec<u8>> {
        printed(self.0.wait_with_output())
            .map_err(|cause| Diagnostic::new(format!("git fails: {cause}")))
    }

    /// What the command prints, given this input.
    pub fn output_for(mut self, input: Vec<u8>) -> Result<Vec<u8>> {
        let mut pipe = self.0.stdin.take().expect("the pipe was asked for");
        // If git stops reading, its exit code says why.
        std::thread::spawn(move || pipe.write_all(&input));
        self.output()
    }
}

impl ObjectReader {
    fn start(mut git: Command) -> io::Result<Self> {
        git.args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = crate::pages::spawn(&mut git)?;
        let (requests, replies) =
            child.stdin.take().zip(child.stdout.take()).expect("both pipes were asked for");
        Ok(Self { child, requests, replies: BufReader::new(replies) })
    }

    fn ask(&mut self, name: &str) -> io::Result<Vec<u8>> {
        self.requests.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        // The reply is `ID TYPE SIZE`, the contents and a line break, or else `NAME missing`.
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
        let size = size
            .ok_or_else(|| io::Error::other(format!("this clone lacks the git object {name}")))?;
        if size > MAX_FILE_BYTES {
            return Err(disk::too_large());
        }
        let mut contents = vec![0; size as usize + 1];
        self.replies.read_exact(&mut contents)?;
        contents.pop();
        Ok(contents)
    }
}

impl Drop for ObjectReader {
    fn drop(&mut self) {
        // Either can fail only if git has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A git command that can start no other program, contacts no server and writes nothing.
fn git(directory: &Path) -> Command {
    tracing::info!(program = "git", "started a program");
    let mut command = Command::new("git");
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    // A partial clone would fetch what it lacks; older versions of git heed only the second
    // setting.
    command
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_ALLOW_PROTOCOL", "")
        .env("GIT_OPTIONAL_LOCKS", "0");
    command
        .current_dir(directory)
        .args(["--no-pager", "-c", "core.fsmonitor="])
        .stdin(Stdio::null());
    command
}

/// The text that git printed, without its last line break, or its complaint.
fn run(git: &mut Command) -> std::result::Result<String, String> {
    let child = crate::pages::spawn(git.stdout(Stdio::piped()).stderr(Stdio::piped()));
    let bytes = printed(child.and_then(Child::wait_with_output))?;
    Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\n').to_owned())
}

fn printed(output: io::Result<Output>) -> std::result::Result<Vec<u8>, String> {
    let output = output.map_err(|error| cannot_run(&error))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(complaint.lines().next().unwrap_or_default().trim_start_matches("fatal: ").to_owned())
}

fn cannot_run(error: &io::Error) -> String {
    format!("git cannot be run: {}", disk::describe(error))
}
