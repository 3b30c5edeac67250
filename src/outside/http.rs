//! HTTP requests, over connections that are kept and shared.

use std::io::{self, Read};

use ureq::{Agent, Timeout};

use super::outages::Trouble;
use super::url::Url;
use super::{Answer, Failure, MAX_ANSWER_BYTES, Outside, Tls, escape_segment, without_credentials};
use crate::project::Memo;

const MAX_REDIRECTS: usize = 5;
const IDLE_CONNECTIONS: usize = 32;

/// Two that are equal are made once.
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
    complaint: Option<String>,
}

/// One pool of connections for each TLS setting, and one (`None`) for plain HTTP.
pub(super) type Agents = Memo<Option<Tls>, Result<Agent, Failure>>;

impl Outside {
    /// A server that sends an error status has still answered: see `Response::complaint`.
    pub fn fetch(&self, request: &Request) -> Answer<Response> {
        if !request.is_typed_by_user && !self.consent.net {
            return Failure::may_not_contact(Url::split(&request.url).server()).into();
        }
        self.memory.responses.once(request, || self.follow(request))
    }

    /// Follows redirects by hand, since only we know which headers are credentials.
    fn follow(&self, request: &Request) -> Result<Response, Failure> {
        let home = Url::split(&request.url).server();
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let server = Url::split(&url).server();
            if server != home && (!request.credentials.is_empty() || request.body.is_some()) {
                let cause = format!("{} redirects to {server}, which is not sent the credentials", request.shown());
                return Err(Failure::Failed(cause));
            }
            match self.memory.outages.guard(&server, || self.exchange(request, &url))? {
                Reply::Final(response) => return Ok(response),
                Reply::Redirect(location) => url = Url::split(&url).join(&location),
            }
        }
        Err(Failure::Failed(format!("{} redirects more than {MAX_REDIRECTS} times", request.shown())))
    }

    fn exchange(&self, request: &Request, url: &str) -> Result<Reply, Trouble> {
        let parts = Url::split(url);
        let agent = self.agent(&parts, &request.tls)?;
        let trouble = |error| self.trouble(error, &parts.server());
        let sent = match &request.body {
            Some(json) => self.prepare(agent.post(url), request, &parts).content_type("application/json").send(json),
            None => self.prepare(agent.get(url), request, &parts).call(),
        };
        let mut reply = sent.map_err(trouble)?;
        let location = reply.headers().get("location").and_then(|location| location.to_str().ok());
        if let Some(location) = location.filter(|_| reply.status().is_redirection()) {
            return Ok(Reply::Redirect(location.to_owned()));
        }
        // The limit is on the unpacked bytes, which ureq's own is not.
        let mut body = Vec::new();
        let read = reply.body_mut().as_reader().take(MAX_ANSWER_BYTES + 1).read_to_end(&mut body);
        if read.map_err(|error| trouble(error.into()))? as u64 > MAX_ANSWER_BYTES {
            return Err(Failure::too_large(request.shown()).into());
        }
        let status = reply.status();
        let complaint = (!status.is_success())
            .then(|| format!("{} answered HTTP {status}{}", request.shown(), request.quote(&body)));
        Ok(Reply::Final(Response { status: status.as_u16(), body, complaint }))
    }

    fn agent(&self, url: &Url, tls: &Tls) -> Result<Agent, Failure> {
        let tls = match url.scheme.to_ascii_lowercase().as_str() {
            "https://" => Some(tls.clone()),
            "http://" => None,
            _ => return Err(Failure::Failed(format!("{} does not start with http:// or https://", url.server()))),
        };
        self.memory.agents.get_or_make(&tls, || {
            let config = Agent::config_builder()
                .http_status_as_error(false)
                .max_redirects(0)
                .max_idle_connections(IDLE_CONNECTIONS)
                .max_idle_connections_per_host(IDLE_CONNECTIONS)
                .user_agent(concat!("whowins/", env!("CARGO_PKG_VERSION")))
                .tls_config(tls.as_ref().map(Tls::config).transpose()?.unwrap_or_default());
            Ok(config.build().into())
        })
    }

    fn prepare<B>(&self, builder: ureq::RequestBuilder<B>, request: &Request, url: &Url) -> ureq::RequestBuilder<B> {
        let builder = request.credentials.iter().fold(builder, |builder, (name, value)| builder.header(name, value));
        let config =
            builder.config().timeout_connect(Some(self.connect_timeout())).timeout_global(Some(self.request_timeout()));
        // A proxy's loopback is not ours.
        if url.is_loopback() { config.proxy(None).build() } else { config.build() }
    }

    fn trouble(&self, error: ureq::Error, server: &str) -> Trouble {
        use io::ErrorKind::{ConnectionRefused, HostUnreachable, InvalidData, NetworkUnreachable};
        let down = |cause: &str| Trouble::Down(Failure::Failed(format!("cannot reach {server}: {cause}")));
        let other = |cause: &str| Trouble::Other(Failure::Failed(format!("the request to {server} failed: {cause}")));
        match error {
            ureq::Error::Timeout(Timeout::Connect | Timeout::Resolve) => {
                down(&format!("connecting timed out after {:?}", self.connect_timeout()))
            }
            ureq::Error::Timeout(_) => {
                Trouble::Slow(Failure::Failed(format!("{server} timed out after {:?}", self.request_timeout())))
            }
            ureq::Error::HostNotFound => down("no such host"),
            ureq::Error::ConnectionFailed => down("connection failed"),
            ureq::Error::Io(error) => match error.kind() {
                ConnectionRefused | HostUnreachable | NetworkUnreachable => down(&error.kind().to_string()),
                InvalidData => other(&format!("TLS: {error}")),
                // The resolver's errors have no kind of their own.
                _ if error.to_string().contains("lookup address") => down("no such host"),
                _ => other(&error.to_string()),
            },
            // Their texts may repeat the URL or a header.
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => other("the URL or a header is malformed"),
            error => other(&error.to_string()),
        }
    }
}

enum Reply {
    Final(Response),
    Redirect(String),
}

impl Request {
    pub fn get(url: impl Into<String>) -> Self {
        Self { url: url.into(), credentials: Vec::new(), body: None, tls: Tls::default(), is_typed_by_user: false }
    }

    /// For logging in: whowins changes nothing on a server.
    pub fn post(url: impl Into<String>, json: &serde_json::Value) -> Self {
        Self { body: Some(json.to_string()), ..Self::get(url) }
    }

    /// Adds `name=value` to the URL, escaped.
    pub fn query(self, name: &str, value: &str) -> Self {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        Self { url: format!("{}{separator}{name}={}", self.url, escape_segment(value)), ..self }
    }

    /// A header that goes to this URL's server only, and into no message.
    pub fn credential(mut self, header: &str, value: impl Into<String>) -> Self {
        self.credentials.push((header.to_owned(), value.into()));
        self
    }

    pub fn tls(self, tls: Tls) -> Self {
        Self { tls, ..self }
    }

    /// Typing a URL is consent to contact it.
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
        let in_url = url.query.split('&').filter_map(|pair| Some(pair.split_once('=')?.1)).filter(|it| it.len() > 7);
        let in_body = self.body.iter().flat_map(|json| json.split('"').skip(3).step_by(4));
        let in_headers = self.credentials.iter().filter_map(|(_, value)| value.rsplit(' ').next());
        let mut secrets = in_url.chain(url.user.split(':')).chain(in_body).chain(in_headers);
        let words = body.split_whitespace().collect::<Vec<_>>().join(" ");
        if words.is_empty() || words.starts_with('<') || secrets.any(|it| !it.is_empty() && body.contains(it)) {
            return String::new();
        }
        format!(": {words:.200}")
    }
}

impl Response {
    /// "URL answered HTTP 403 Forbidden: the start of the body", unless the status is 2xx.
    pub fn complaint(&self) -> Option<&str> {
        self.complaint.as_deref()
    }
}
