//! Asking again when a server says that it is busy.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::http::{Reply, Response};
use super::outages::Setback;

const MAX_RETRIES: u32 = 5;
/// The pause doubles with each retry.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Too Many Requests, and Service Unavailable.
const BUSY: [u16; 2] = [429, 503];

/// The servers that stayed busy through all retries. Until such a server answers otherwise, each
/// question is put to it only once, so that it is not waited for again for each node.
#[derive(Default)]
pub(super) struct Retries(Mutex<HashSet<String>>);

impl Retries {
    /// Calls `ask`, with the time that is left, until the server is not busy. All attempts and the
    /// pauses between them fit into `timeout`.
    pub fn until_not_busy(
        &self,
        server: &str,
        timeout: Duration,
        ask: impl Fn(Duration) -> Result<Reply, Setback>,
    ) -> Result<Reply, Setback> {
        let started = Instant::now();
        let time_left = || timeout.saturating_sub(started.elapsed());
        let mut retries = 0;
        loop {
            let response = match ask(time_left())? {
                Reply::Final(response) if BUSY.contains(&response.status) => response,
                reply => {
                    self.still_busy().remove(server);
                    return Ok(reply);
                }
            };
            let pause =
                requested_pause(&response).unwrap_or_default().max(FIRST_PAUSE * (1 << retries));
            if retries == MAX_RETRIES || pause >= time_left() || self.still_busy().contains(server)
            {
                self.still_busy().insert(server.to_owned());
                return Ok(Reply::Final(response));
            }
            thread::sleep(pause);
            retries += 1;
        }
    }

    fn still_busy(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The pause that `Retry-After` asks for. That header is a number of seconds, or a date.
fn requested_pause(response: &Response) -> Option<Duration> {
    let text = response.header("retry-after")?.trim();
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
    }
}
