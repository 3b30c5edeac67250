//! HTTP requests, over connections that are kept and shared.

use std::io::{self, Read};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use ureq::http::HeaderMap;
use ureq::{Agent, Timeout};

use super::outages::Setback;
use super::url::{ESCAPE_HINT, Url, shown_server};
use super::{
    Answer, Failure, MAX_ANSWER_BYTES, Outside, Tls, connection, escape_segment,
    without_credentials,
};
use crate::project::Memo;

const MAX_REDIRECTS: usize = 5;
const IDLE_CONNECTIONS: usize = 32;
/// A shorter value of a query, such as `1`, is found in any text, so it is looked for with its name.
const SHORTEST_TELLING_VALUE: usize = 5;

/// An HTTP request. Equal requests are made once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    url: String,
    /// Header names and their secret values.
    credentials: Vec<(String, String)>,
    /// JSON to POST, which is as secret as a credential.
    body: Option<String>,
    tls: Tls,
    is_typed_by_user: bool,
}

pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    headers: HeaderMap,
    complaint: Option<String>,
}

/// One pool of connections for each TLS setting, and one (`None`) for plain HTTP. The pools are
/// kept so that 10,000 requests do not open 10,000 connections, and not for the time to build one.
pub(super) type Agents = Memo<Option<Tls>, Result<Agent, Failure>>;

impl Outside {
    /// Makes the request, if that is allowed. A server that sends an error status has still answered:
    /// see `Response::complaint`.
    pub fn fetch(&self, request: &Request) -> Answer<Response> {
        if !request.is_typed_by_user && !self.consent.net {
            return Failure::may_not_contact(shown_server(&request.url)).into();
        }
        self.shared.responses.once(request, || self.follow(request))
    }

    /// Follows redirects by hand, since only we know which headers are credentials.
    fn follow(&self, request: &Request) -> Result<Response, Failure> {
        let home = Url::split(&request.url).server();
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let server = Url::split(&url).server();
            if server != home && (!request.credentials.is_empty() || request.body.is_some()) {
                let elsewhere = shown_server(&url);
                let cause = format!(
                    "{} redirects to {elsewhere}, which is not sent the credentials",
                    request.shown()
                );
                return Err(Failure::Failed(cause));
            }
            let ask = |time_left| self.exchange(request, &url, time_left);
            let ask_patiently =
                || self.shared.retries.until_not_busy(&server, self.request_timeout(), ask);
            match self.shared.outages.guard(&server, ask_patiently)? {
                Reply::Final(response) => return Ok(response),
                Reply::Redirect(location) => url = Url::split(&url).join(&location),
            }
        }
        Err(Failure::Failed(format!(
            "{} redirects more than {MAX_REDIRECTS} times",
            request.shown()
        )))
    }

    /// Sends the request to `url` once, and reads the reply.
    fn exchange(
        &self,
        request: &Request,
        url: &str,
        time_left: Duration,
    ) -> Result<Reply, Setback> {
        let server = shown_server(url);
        let parts = Url::split(url);
        let is_secure = parts.scheme.eq_ignore_ascii_case("https://");
        if !is_secure && !parts.scheme.eq_ignore_ascii_case("http://") {
            return Err(Failure::Failed(format!(
                "{server} does not start with http:// or https://"
            ))
            .into());
        }
        if !parts.has_valid_port() {
            return Err(Failure::Failed(format!(
                "the URL of {server} has no valid port; {ESCAPE_HINT}"
            ))
            .into());
        }
        let _step = tracing::info_span!("request", server = parts.host_for_log()).entered();
        let agent = self.agent(is_secure.then(|| request.tls.clone()))?;
        let setback = |error| self.setback(error, &server);
        let sent = match &request.body {
            Some(json) => self
                .prepare(agent.post(url), request, &parts, time_left)
                .content_type("application/json")
                .send(json),
            None => self.prepare(agent.get(url), request, &parts, time_left).call(),
        };
        let mut reply = sent.map_err(setback)?;
        tracing::info!(status = reply.status().as_u16(), "answered");
        let location = reply.headers().get("location").and_then(|location| location.to_str().ok());
        if let Some(location) = location.filter(|_| reply.status().is_redirection()) {
            return Ok(Reply::Redirect(location.to_owned()));
        }
        // The limit is on the unpacked bytes, which ureq's own is not.
        let mut body = Vec::new();
        let read = reply.body_mut().as_reader().take(MAX_ANSWER_BYTES + 1).read_to_end(&mut body);
        if read.map_err(|error| setback(error.into()))? as u64 > MAX_ANSWER_BYTES {
            return Err(Failure::too_large(request.shown()).into());
        }
        let status = reply.status();
        let complaint = (!status.is_success())
            .then(|| format!("{} answered HTTP {status}{}", request.shown(), request.quote(&body)));
        Ok(Reply::Final(Response {
            status: status.as_u16(),
            body,
            headers: reply.headers().clone(),
            complaint,
        }))
    }

    fn agent(&self, tls: Option<Tls>) -> Result<Agent, Failure> {
        self.shared.agents.get_or_make(&tls, || {
            let config = Agent::config_builder()
                .http_status_as_error(false)
                .max_redirects(0)
                .max_idle_connections(IDLE_CONNECTIONS)
                .max_idle_connections_per_host(IDLE_CONNECTIONS)
                .user_agent(concat!("whowins/", env!("CARGO_PKG_VERSION")));
            let tls = tls.as_ref().map(Tls::config).transpose()?;
            Ok(connection::agent(config.build(), tls))
        })
    }

    /// Adds the credentials and the time limits to a request.
    fn prepare<B>(
        &self,
        mut builder: ureq::RequestBuilder<B>,
        request: &Request,
        url: &Url,
        time_left: Duration,
    ) -> ureq::RequestBuilder<B> {
        for (name, value) in &request.credentials {
            builder = builder.header(name, value);
        }
        let config = builder
            .config()
            .timeout_connect(Some(self.connect_timeout()))
            .timeout_global(Some(time_left));
        // A proxy's loopback is not ours.
        if url.is_loopback() { config.proxy(None).build() } else { config.build() }
    }

    /// Words ureq's error, and sorts it by what it says about the next request to that server.
    fn setback(&self, error: ureq::Error, server: &str) -> Setback {
        use io::ErrorKind::{ConnectionRefused, HostUnreachable, InvalidData, NetworkUnreachable};
        let down =
            |cause: &str| Setback::Down(Failure::Failed(format!("cannot reach {server}: {cause}")));
        let other = |cause: &str| {
            Setback::Other(Failure::Failed(format!("the request to {server} failed: {cause}")))
        };
        match error {
            ureq::Error::Timeout(Timeout::Connect | Timeout::Resolve) => {
                down(&format!("connecting timed out after {:?}", self.connect_timeout()))
            }
            ureq::Error::Timeout(_) => Setback::Slow(Failure::Failed(format!(
                "{server} timed out after {:?}",
                self.request_timeout()
            ))),
            ureq::Error::HostNotFound => down("no such host"),
            ureq::Error::ConnectionFailed => down("connection failed"),
            ureq::Error::Io(error) => match error.kind() {
                ConnectionRefused | HostUnreachable | NetworkUnreachable => {
                    down(&error.kind().to_string())
                }
                InvalidData => other(&format!("TLS: {error}")),
                _ => other(&error.to_string()),
            },
            // Their texts may repeat the URL or a header.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                other("the URL or a header is malformed")
            }
            error => other(&error.to_string()),
        }
    }
}

/// What one exchange with a server gives.
pub(super) enum Reply {
    Final(Response),
    /// The `Location` header.
    Redirect(String),
}

impl Request {
    pub fn get(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            credentials: Vec::new(),
            body: None,
            tls: Tls::default(),
            is_typed_by_user: false,
        }
    }

    /// A POST of JSON, which is only for logging in: whowins changes nothing on a server.
    pub fn post(url: impl Into<String>, json: &serde_json::Value) -> Self {
        Self { body: Some(json.to_string()), ..Self::get(url) }
    }

    /// Adds `name=value` to the URL, escaped.
    pub fn query(self, name: &str, value: &str) -> Self {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        Self { url: format!("{}{separator}{name}={}", self.url, escape_segment(value)), ..self }
    }

    /// Adds a header that goes to this URL's server only, and into no message.
    pub fn credential(mut self, header: &str, value: impl Into<String>) -> Self {
        self.credentials.push((header.to_owned(), value.into()));
        self
    }

    pub fn tls(self, tls: Tls) -> Self {
        Self { tls, ..self }
    }

    /// Marks a request that needs no `--allow-net`: typing a URL is consent to contact it.
    pub fn typed_by_user(self) -> Self {
        Self { is_typed_by_user: true, ..self }
    }

    /// The URL as messages may name it.
    pub fn shown(&self) -> String {
        without_credentials(&self.url)
    }

    /// The start of an error's body, unless it is a web page or repeats a part of the request that
    /// may be secret.
    fn quote(&self, body: &[u8]) -> String {
        let body = String::from_utf8_lossy(&body[..body.len().min(4096)]);
        let url = Url::split(&self.url);
        if url.is_ambiguous() {
            return String::new();
        }
        let in_url = url.query.split(['&', '#']).map(|pair| match pair.split_once('=') {
            Some((_, value)) if value.len() >= SHORTEST_TELLING_VALUE => value,
            _ => pair,
        });
        // In the flat `{"name":"value"}` of a login, every fourth piece between quotes is a value.
        let in_body = self.body.iter().flat_map(|json| json.split('"').skip(3).step_by(4));
        // In `Bearer TOKEN`, the secret is the last word.
        let in_headers = self.credentials.iter().filter_map(|(_, value)| value.rsplit(' ').next());
        let mut secrets = in_url.chain(url.user.split(':')).chain(in_body).chain(in_headers);
        let words = body.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_repeated = |secret: &str| {
            !secret.is_empty()
                && (body.contains(secret)
                    || body.contains(&*percent_decode_str(secret).decode_utf8_lossy()))
        };
        if words.is_empty() || words.starts_with('<') || secrets.any(is_repeated) {
            return String::new();
        }
        format!(": {words:.200}")
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// "URL answered HTTP 403 Forbidden: the start of the body", unless the status is 2xx.
    pub fn complaint(&self) -> Option<&str> {
        self.complaint.as_deref()
    }
}
