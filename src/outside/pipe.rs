//! Reading a pipe that the user named, such as the `<(...)` of a shell.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock, mpsc};
use std::thread;

use super::terminal::OpenPrompt;
use super::{Failure, Outside};
use crate::project::Memo;

const MAX_PIPE_BYTES: u64 = 1 << 20;

type Drained = Result<Arc<[u8]>, Failure>;

/// What each pipe gave. A pipe gives its contents once, but a project may be opened many times, and by
/// two threads at once.
static DRAINED: LazyLock<Memo<PathBuf, Arc<OnceLock<Drained>>>> = LazyLock::new(Memo::default);

impl Outside {
    /// All that is written to the pipe at this absolute path.
    pub fn drain(&self, path: &Path) -> Drained {
        let timeout = self.program_timeout();
        let slot = DRAINED.get_or_make(&path.to_owned(), Arc::default);
        let drained = slot.get_or_init(|| {
            // The writer may be asking the user for what it is to write.
            let _prompt = OpenPrompt::begin();
            let (sender, receiver) = mpsc::channel();
            let path = path.to_owned();
            thread::spawn(move || sender.send(read(&path)));
            match receiver.recv_timeout(timeout) {
                Ok(read) => read.map(Arc::from).map_err(|error| Failure::Failed(error.to_string())),
                Err(_) => Err(Failure::Failed(format!("the pipe did not end within {timeout:?}"))),
            }
        });
        drained.clone()
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.file_type().is_fifo() {
        return Err(io::Error::other("it is a socket or a device"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_PIPE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_PIPE_BYTES {
        return Err(io::Error::other(format!(
            "it gave more than the limit of {} MiB",
            MAX_PIPE_BYTES >> 20
        )));
    }
    Ok(bytes)
}
