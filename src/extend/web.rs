//! A page from the web as Markdown. Its errors are for the model.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs::Encoding;
use htmd::options::{NestingDepthLimit, Options};
use regex::Regex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Response, Url, redirect};

use crate::provider::http;
use crate::text::{byte_size, encoding_of};

const MAX_BYTES: usize = 5_000_000;
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;
/// The converter recurses, so depth and stack go together.
const MAX_NESTING: usize = 512;
const STACK_BYTES: usize = 32 << 20;
const UNREAD_TAGS: [&str; 8] = ["script", "style", "noscript", "template", "svg", "iframe", "nav", "select"];

#[derive(Debug)]
pub enum Fetched {
    Page(String),
    /// To this address on another host, which has not been contacted.
    Redirect(String),
}

/// What the user is asked about. Another port is another service, so an unusual port is part of it.
pub fn host(url: &str) -> Result<String> {
    parse(url).map(|url| authority(&url))
}

pub async fn fetch(url: &str) -> Result<Fetched> {
    let fetched = tokio::time::timeout(TIMEOUT, follow(parse(url)?)).await;
    fetched.map_err(|_| anyhow!("The page did not load within {} s.", TIMEOUT.as_secs()))?
}

fn parse(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).map_err(|error| anyhow!("{text} is not a full http or https URL: {error}."))?;
    ensure!(matches!(url.scheme(), "http" | "https"), "Only http and https URLs can be fetched, not {text}.");
    Ok(url)
}

fn authority(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default();
    url.port().map_or_else(|| host.into(), |port| format!("{host}:{port}"))
}

async fn follow(mut url: Url) -> Result<Fetched> {
    let approved = authority(&url);
    for _ in 0..=MAX_REDIRECTS {
        let client = http::build(http::builder(&url).redirect(redirect::Policy::none())).await.map_err(failure)?;
        let request = client.get(url.clone()).header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
        let response = request.send().await.map_err(failure)?;
        let Some(location) = response.headers().get(LOCATION).filter(|_| response.status().is_redirection()) else {
            return read(response).await.map(Fetched::Page);
        };
        let next = url.join(&String::from_utf8_lossy(location.as_bytes())).context("The redirect leads nowhere.")?;
        url = parse(next.as_str())?;
        if authority(&url) != approved {
            return Ok(Fetched::Redirect(url.into()));
        }
    }
    bail!("The page redirects more than {MAX_REDIRECTS} times.")
}

fn failure(error: reqwest::Error) -> anyhow::Error {
    anyhow!("The page could not be fetched: {}.", http::root_cause(&error))
}

async fn read(response: Response) -> Result<String> {
    ensure!(response.status().is_success(), "The server answered {}.", response.status());
    let too_large = || format!("The page is larger than the limit of {}.", byte_size(MAX_BYTES as u64));
    ensure!(response.content_length().unwrap_or(0) <= MAX_BYTES as u64, too_large());
    let kind = response.headers().get_all(CONTENT_TYPE).into_iter().next_back();
    let kind = kind.and_then(|kind| kind.to_str().ok()).unwrap_or_default().to_lowercase();
    let body = http::read_up_to(response, MAX_BYTES + 1).await.map_err(failure)?;
    ensure!(body.len() <= MAX_BYTES, too_large());
    // Not on the runtime's blocking pool, which would make quitting wait for a page that is slow to convert.
    let (sender, converted) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(to_markdown(&body, &kind)))?;
    converted.await.context("The page could not be converted.")?
}

fn to_markdown(body: &[u8], kind: &str) -> Result<String> {
    static INLINE_DATA: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\]\(data:[^)]*\)").expect("the pattern is valid"));
    let start = String::from_utf8_lossy(&body[..body.len().min(2048)]).to_lowercase();
    let is_html = kind.contains("html") || kind.is_empty() && start.contains("<html");
    let declared = charset(kind).or_else(|| charset(&start).filter(|_| is_html).map(Encoding::output_encoding));
    let text = declared.unwrap_or_else(|| encoding_of(body, true).0).decode(body).0;
    ensure!(!text.contains('\0') && !body.starts_with(b"%PDF"), "The page is not text: its type is \"{kind}\".");
    if !is_html {
        return Ok(text.into());
    }
    let options = Options { nesting_depth_limit: NestingDepthLimit::Error(MAX_NESTING), ..Options::default() };
    let markdown = htmd::HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(UNREAD_TAGS.into())
        .build()
        .convert(text.as_ref())?;
    Ok(INLINE_DATA.replace_all(&markdown, "]()").into())
}

fn charset(declaration: &str) -> Option<&'static Encoding> {
    let label = declaration.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label_no_replacement(label.split(['"', '\'', ';', ' ', '/', '>']).next()?.as_bytes())
}
