//! Requests to one endpoint, with its key.

use std::num::NonZeroU64;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use reqwest::{Client, RequestBuilder, Response, Url, redirect};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::failure::{Cause, Failure};
use super::http;
use crate::config::providers::{Endpoint, Wire};
use crate::t;

pub const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const ERROR_LIMIT: usize = 64 << 10;
const PAGE_LIMIT: usize = 16 << 20;

pub struct Connection {
    pub endpoint: Endpoint,
    client: OnceCell<Client>,
}

impl Connection {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, client: OnceCell::new() }
    }

    /// Plain HTTP means a server of the user's own, whichever machine it is on.
    pub fn is_self_hosted(&self) -> bool {
        self.endpoint.url.scheme() == "http"
    }

    /// A local server says nothing while it reads a prompt, which can take very long on a CPU.
    fn idle_seconds(&self) -> u64 {
        self.endpoint.options.idle_timeout_s.map_or(if self.is_self_hosted() { 1800 } else { 300 }, NonZeroU64::get)
    }

    /// The path of the base URL, also when the user pasted a whole route.
    fn base_path(&self) -> &str {
        let path = self.endpoint.url.path().trim_end_matches('/');
        path.strip_suffix(self.endpoint.wire.route()).map_or(path, |base| base.trim_end_matches('/'))
    }

    fn with_path(&self, base: &str, route: &str) -> Url {
        let mut url = self.endpoint.url.clone();
        url.set_path(&format!("{base}/{route}"));
        url
    }

    /// A route of the wire format.
    pub fn url(&self, route: &str) -> Url {
        match self.endpoint.wire {
            Wire::Chat | Wire::Responses => self.with_path(self.base_path(), route),
            // Anthropic's own clients add the version, so vendors state their base URLs without it.
            Wire::Anthropic => self.root_url(&format!("v1/{route}")),
            Wire::Ollama => self.root_url(route),
        }
    }

    /// A route beside `/v1`.
    pub fn root_url(&self, route: &str) -> Url {
        self.with_path(self.base_path().trim_end_matches("/v1"), route)
    }

    pub async fn client(&self) -> Result<&Client, Failure> {
        let build = async || {
            let url = &self.endpoint.url;
            let builder = http::builder(url).redirect(redirect::Policy::none());
            let builder = builder.read_timeout(Duration::from_secs(self.idle_seconds()));
            if self.is_self_hosted() && http::is_loopback(url) { builder.build() } else { http::build(builder).await }
        };
        self.client.get_or_try_init(build).await.map_err(|error| self.failure(&error))
    }

    /// A POST if there is a body.
    async fn request(&self, url: Url, body: Option<Vec<u8>>) -> Result<RequestBuilder, Failure> {
        let Endpoint { wire, key, options, headers, .. } = &self.endpoint;
        let client = self.client().await?;
        let mut request = match body {
            Some(body) => {
                client.post(url).header(CONTENT_TYPE, HeaderValue::from_static("application/json")).body(body)
            }
            None => client.get(url),
        };
        if *wire == Wire::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        if let Some(key) = key {
            request = match options.key_header.as_deref().or((*wire == Wire::Anthropic).then_some("x-api-key")) {
                Some(name) if !name.eq_ignore_ascii_case("authorization") => request.header(name, key),
                _ => request.bearer_auth(key),
            };
        }
        Ok(request.headers(headers.clone()))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.failure(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let headers = response.headers().clone();
        if let Some(location) = headers.get(LOCATION).filter(|_| status.is_redirection()) {
            let location = String::from_utf8_lossy(location.as_bytes());
            return Err(Failure::new(Cause::Address, t!("provider.redirected", location = location)));
        }
        let body = tokio::time::timeout(PROBE_TIMEOUT, http::read_up_to(response, ERROR_LIMIT)).await;
        let body = body.ok().and_then(Result::ok).unwrap_or_default();
        Err(Failure::from_response(status.as_u16(), &headers, &String::from_utf8_lossy(&body)))
    }

    /// Asks for a reply.
    pub async fn post(&self, body: Vec<u8>) -> Result<Response, Failure> {
        self.send(self.request(self.url(self.endpoint.wire.route()), Some(body)).await?).await
    }

    /// The document at a route beside `/v1`; null where the server has none. Why is not worked out, since the rules
    /// for that are slow to compile and stay in memory.
    pub async fn probe(&self, route: &str, body: Option<Value>) -> Value {
        let fetch = async {
            let request =
                self.request(self.root_url(route), body.map(|body| body.to_string().into_bytes())).await.ok()?;
            let response = request.timeout(PROBE_TIMEOUT).send().await.ok().filter(|got| got.status().is_success())?;
            serde_json::from_slice(&http::read_up_to(response, PAGE_LIMIT).await.ok()?).ok()
        };
        fetch.await.unwrap_or_default()
    }

    /// Fetches one JSON document.
    pub async fn json(&self, url: Url, body: Option<Value>, timeout: Duration) -> Result<Value, Failure> {
        let request = self.request(url, body.map(|body| body.to_string().into_bytes())).await?;
        let response = self.send(request.timeout(timeout)).await?;
        let page = http::read_up_to(response, PAGE_LIMIT).await.map_err(|error| self.failure(&error))?;
        let parsed = serde_json::from_slice(&page).ok().filter(|page: &Value| page["error"].is_null());
        parsed.ok_or_else(|| Failure::from_document(&String::from_utf8_lossy(&page)))
    }

    pub fn failure(&self, error: &reqwest::Error) -> Failure {
        match http::root_cause(error) {
            cause if cause.contains("certificate") => Failure::new(Cause::Certificate, cause),
            cause if error.is_builder() => Failure::new(Cause::Refused, cause),
            cause if error.is_connect() => Failure::new(Cause::Unreachable, cause),
            _ if error.is_timeout() => Failure::new(Cause::Busy, t!("provider.stalled")),
            cause => Failure::new(Cause::Busy, format!("{} ({cause})", t!("provider.broke_off"))),
        }
    }
}
