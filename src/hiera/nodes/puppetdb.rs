//! Nodes and facts from PuppetDB's inventory endpoint.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::{FactsSource, facts};
use crate::diagnostic::{Diagnostic, Result};
use crate::format::json::{self, Flavor};
use crate::hiera::options::PuppetDbOptions;
use crate::outside::{Outside, Request, Tls, without_credentials};
use crate::project::{Snapshot, utf8};
use crate::value::{Source, Text};

/// How many nodes one request asks for. An entry can be 100 kB, and a reply has to come within the
/// time limit.
const PAGE: usize = 500;

pub struct PuppetDb<'a> {
    outside: &'a Outside,
    inventory: Request,
    pub source: Source,
    /// When the first page was asked for, and how long all took.
    pub timing: Option<(Instant, Duration)>,
}

impl<'a> PuppetDb<'a> {
    pub fn new(options: &PuppetDbOptions, files: &Snapshot, outside: &'a Outside) -> Result<Self> {
        let url = &options.url;
        let read = |path: &Option<String>| match path {
            Some(path) => files.read(path).map(|contents| Some(contents.bytes)),
            None => Ok(None),
        };
        let identity = match (read(&options.certificate)?, read(&options.key)?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return Err(Diagnostic::new("--puppetdb-cert and --puppetdb-key go together")),
        };
        let mut inventory =
            Request::get(format!("{}/pdb/query/v4/inventory", url.trim_end_matches('/')))
                .tls(Tls { authority: read(&options.authority)?, identity })
                .typed_by_user();
        if let Some(token) = read(&options.token_file)? {
            inventory =
                inventory.credential("X-Authentication", String::from_utf8_lossy(&token).trim());
        }
        let source = Source::named(&format!("PuppetDB {}", without_credentials(url)));
        Ok(Self { outside, inventory, source, timing: None })
    }

    /// The nodes with these names, or all nodes if no name is given.
    pub fn nodes(&mut self, names: &[String]) -> Result<Vec<(Text, FactsSource)>> {
        let mut request = self.inventory.clone();
        if !names.is_empty() {
            request = request.query(
                "query",
                &serde_json::json!(["in", "certname", ["array", names]]).to_string(),
            );
        }
        let request = request
            .query("order_by", r#"[{"field":"certname"}]"#)
            .query("limit", &PAGE.to_string());
        let mut nodes = Vec::new();
        let mut seen = HashSet::new();
        loop {
            let page = self.page(&request.clone().query("offset", &nodes.len().to_string()))?;
            let is_last = page.len() < PAGE;
            let seen_before = seen.len();
            seen.extend(page.iter().map(|(name, _)| name.clone()));
            nodes.extend(page);
            if is_last {
                return Ok(nodes);
            }
            if seen.len() == seen_before {
                return Err(Diagnostic::new(format!(
                    "{} sends the same page for every offset",
                    request.shown()
                )));
            }
        }
    }

    fn page(&mut self, request: &Request) -> Result<Vec<(Text, FactsSource)>> {
        let answer = self.outside.fetch(request);
        if let Some((asked, took)) = answer.timing {
            self.timing.get_or_insert((asked, Duration::ZERO)).1 += took;
        }
        let help = "port 8081 takes https, --puppetdb-cacert, and --puppetdb-cert with --puppetdb-key or a token";
        let failed = |cause: String| Diagnostic::new(format!("PuppetDB: {cause}"));
        let response =
            answer.result.map_err(|failure| failed(failure.to_string()).with_help(help))?;
        if let Some(complaint) = response.complaint() {
            let error = failed(complaint.to_owned());
            return Err(if matches!(response.status, 401 | 403) {
                error.with_help(help)
            } else {
                error
            });
        }
        let page = utf8(&response.body, self.source)
            .and_then(|text| json::parse(text, self.source, Flavor::Ruby));
        let entries = page.as_ref().ok().and_then(|page| page.as_list());
        match entries {
            Some(entries) => facts::inventory(entries),
            None => Err(failed(format!("{} answered with no JSON list", request.shown()))),
        }
    }
}
