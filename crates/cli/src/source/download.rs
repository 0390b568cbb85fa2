//! Brings files into the cache, unless it has the server's version already.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::cache::{Entry, Record};
use super::label;
use crate::terminal::{complain, download_bar};

const CONNECT: Duration = Duration::from_secs(20);
/// A mirror may fetch a whole file before it answers.
const STALL: Duration = Duration::from_secs(120);

pub struct Downloads {
    agent: Agent,
    hub: String,
    /// The first request settles it, so that old files are never mixed with new ones.
    is_online: Option<bool>,
}

impl Downloads {
    pub fn new(hub: String) -> Self {
        #[expect(deprecated, reason = "its successor, aws-lc, takes minutes to compile")]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(crypto);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("sotto/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(CONNECT))
            .timeout_per_read(Some(STALL));
        Self { agent: config.build().new_agent(), hub, is_online: None }
    }

    /// The file at `url`, or `None` if the server has none.
    pub fn fetch(&mut self, url: &str, name: &str) -> Result<Option<PathBuf>> {
        let entry = Entry::of(url)?;
        let is_there = self.refresh(url, name, &entry);
        Ok(is_there
            .with_context(|| format!("cannot download {}", label(url)))?
            .then_some(entry.file))
    }

    /// Whether the server has a file at `url`. Its body is not read.
    pub fn has(&self, url: &str) -> bool {
        self.get(url).is_ok_and(|response| is_there(&response).unwrap_or(false))
    }

    fn refresh(&mut self, url: &str, name: &str, entry: &Entry) -> Result<bool> {
        let record = entry.record();
        if self.is_online == Some(false) {
            let record = record.context("the server cannot be reached")?;
            return Ok(matches!(record, Record::Present { .. }));
        }
        let response = match (self.get(url), &record) {
            (Err(error), Some(Record::Present { .. })) if self.is_online.is_none() => {
                complain(&format!("using an earlier download, as the server failed: {error}"));
                self.is_online = Some(false);
                return Ok(true);
            }
            (response, _) => response?,
        };
        self.is_online = Some(true);

        if !is_there(&response)? {
            entry.note(&Record::Absent)?;
            return Ok(false);
        }
        let version = ["etag", "last-modified"].iter().find_map(|name| header(&response, name));
        if let Some(Record::Present { version: Some(kept), .. }) = &record
            && version == Some(kept)
        {
            return Ok(true);
        }
        let (version, body) = (version.map(String::from), response.into_body());
        let bar = download_bar(name, body.content_length());
        entry.keep(version, bar.wrap_read(body.into_reader()))?;
        Ok(true)
    }

    fn get(&self, url: &str) -> Result<Response<Body>, ureq::Error> {
        let mut request = self.agent.get(url);
        let token = env::var("HF_TOKEN").unwrap_or_default();
        let is_hub = url.strip_prefix(&self.hub).is_some_and(|path| path.starts_with('/'));
        if is_hub && !token.trim().is_empty() {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        request.call()
    }
}

fn is_there(response: &Response<Body>) -> Result<bool> {
    match header(response, "x-error-code") {
        Some("GatedRepo") => {
            bail!("the model is gated. Accept its terms on the hub, and set HF_TOKEN")
        }
        Some("RevisionNotFound") => bail!("the hub does not have that revision"),
        _ => {}
    }
    // The hub answers 401 for a repository that is not there, a bucket may answer 403 for a file
    // that is not, and a dev server answers with its index page.
    let status = response.status();
    if [401, 403, 404, 410].contains(&status.as_u16()) {
        return Ok(false);
    }
    ensure!(status == 200, "the server answered {status}");
    Ok(response.body().mime_type() != Some("text/html"))
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
