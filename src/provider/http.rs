//! HTTP clients, for models and for anything else.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// The start of a client for `url`. On loopback it skips the proxy, and for plain HTTP there it trusts no
/// certificate, so it is quick to build and works on a machine that has none.
pub fn builder(url: &Url) -> ClientBuilder {
    // An error only says that it is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is small and quick to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let user_agent = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
    let builder = Client::builder().user_agent(user_agent).connect_timeout(CONNECT_TIMEOUT);
    match (is_loopback(url), url.scheme()) {
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}

/// Builds on a blocking thread, since reading the system's certificates takes milliseconds.
pub async fn build(builder: ClientBuilder) -> reqwest::Result<Client> {
    tokio::task::spawn_blocking(|| builder.build()).await.expect("building a client does not panic")
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The first `limit` bytes of the body.
pub async fn read_up_to(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    body.truncate(limit);
    Ok(body)
}

/// The innermost cause, such as "Connection refused". The outer ones say little and hold the whole URL.
pub fn root_cause(error: &dyn Error) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}
