//! `http_json` and `http_yaml`: a document from a web server. Also what the other servers' sources
//! share.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Call, Result, certificates, fail, nested};
use crate::format::json::{self, Flavor};
use crate::outside::{Request, Response, escape_segment};
use crate::python;
use crate::salt::merge::PillarPart;
use crate::salt::yaml;
use crate::value::{Key, Source, Value};

/// The parameters of `http_json`. `http_yaml` has all but the last.
const PARAMETERS: [&str; 7] =
    ["url", "with_grains", "header_dict", "auth", "username", "password", "namespace"];

pub fn ask_json(call: &mut Call) -> Result<PillarPart> {
    let namespace = call.arguments(&PARAMETERS)?.given("namespace").and_then(Key::from_value);
    ask(call, &PARAMETERS, |response, source| Ok(nested(namespace, json_of(response, source)?)))
}

pub fn ask_yaml(call: &mut Call) -> Result<PillarPart> {
    ask(call, &PARAMETERS[..6], |response, source| Ok(yaml::parse(&response.body, source)?))
}

fn ask(
    call: &mut Call,
    parameters: &'static [&'static str],
    read: impl FnOnce(&Response, Source) -> Result<Value>,
) -> Result<PillarPart> {
    let arguments = call.arguments(parameters)?;
    let mut url = arguments.required_text("url")?.replace("%s", &escape_segment(call.id()));
    if arguments.given("with_grains").is_some() {
        url = with_grains(call, &url)?;
    }
    let is_secure =
        url.get(.."https:".len()).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"));
    let mut request = Request::get(url);
    if is_secure {
        request = request.tls(certificates::of_salt(call)?);
    }
    let headers = arguments.given("header_dict").and_then(Value::as_map);
    for (name, value) in headers.into_iter().flat_map(|headers| headers.iter()) {
        request = request.credential(&name.text(), python::text(value));
    }
    let request = logging_in(request, arguments.given("username"), arguments.given("password"));
    let response = call.fetch(&request)?;
    let source = Source::named(&format!("{} {}", call.entry.name, request.shown()));
    call.read_once(&response, source, || read(successful(&response)?, source))
}

/// Fills in each `<grain>` of a URL.
fn with_grains(call: &Call, mut rest: &str) -> Result<String> {
    let mut url = String::new();
    while let Some((before, field)) = rest.split_once('<')
        && let Some((name, after)) = field.split_once('>')
    {
        let Some(grain) = call.grain(name)?.filter(python::is_true) else {
            return fail(format!("its url needs the grain {name}, which {} lacks", call.id()));
        };
        url = url + before + &escape_path(&python::text(&grain));
        rest = after;
    }
    Ok(url + rest)
}

/// Escapes all but the slashes.
pub fn escape_path(path: &str) -> String {
    path.split('/').map(escape_segment).collect::<Vec<_>>().join("/")
}

/// Adds basic authentication, if both a user and a password are given.
pub fn logging_in(request: Request, user: Option<&Value>, password: Option<&Value>) -> Request {
    let Some((user, password)) = user.zip(password) else { return request };
    let pair = STANDARD.encode(format!("{}:{}", python::text(user), python::text(password)));
    request.credential("Authorization", format!("Basic {pair}"))
}

pub fn successful(response: &Response) -> Result<&Response> {
    response.complaint().map_or(Ok(response), fail)
}

/// The JSON that came with an error status, if any did.
pub fn error_of(response: &Response) -> Option<Value> {
    json::parse(&String::from_utf8_lossy(&response.body), Source::BUILT_IN, Flavor::Python).ok()
}

pub fn json_of(response: &Response, source: Source) -> Result<Value> {
    let text = String::from_utf8_lossy(&successful(response)?.body);
    json::parse(&text, source, Flavor::Python)
        .or_else(|error| fail(format!("the reply of {source} is no JSON: {}", error.message)))
}
