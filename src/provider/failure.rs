//! What an error means, whichever provider worded it.

use std::str::FromStr;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::bytes::{Regex, RegexBuilder};
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Waiting may cure it.
    Busy,
    Unreachable,
    /// The server's is not trusted, or the system has none.
    Certificate,
    Overflow,
    Key,
    Balance,
    Model,
    /// No model API is there.
    Address,
    NoTools,
    NoImages,
    NeedsResponses,
    ReasoningMissing,
    ReasoningRefused,
    /// The provider found fault with the request, perhaps with a field that it can do without.
    Invalid,
    Refused,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub cause: Cause,
    /// The provider's own words, or ours where it had none.
    pub words: String,
    pub wait: Option<Duration>,
    /// The whole error as it was sent.
    body: String,
}

#[derive(Deserialize)]
struct Table {
    rules: Vec<Rule>,
    window: Vec<Pattern>,
    prompt: Vec<Pattern>,
    wait_s: Vec<Pattern>,
}

#[derive(Deserialize)]
struct Rule {
    cause: Cause,
    pattern: Pattern,
    status: Option<u16>,
    wait_s: Option<u64>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        // ASCII classes compile many times faster.
        RegexBuilder::new(&pattern).case_insensitive(true).unicode(false).dot_matches_new_line(true).build().map(Self)
    }
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../../assets/provider_errors.toml")).expect("the rules are valid"));

impl Failure {
    pub fn new(cause: Cause, words: impl Into<String>) -> Self {
        Self { cause, words: words.into(), wait: None, body: String::new() }
    }

    pub fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let mut failure = Self::classify(body, Some(status), Cause::Invalid);
        failure.words = format!("HTTP {status} {}", failure.words).trim_end().to_owned();
        let milliseconds = header("retry-after-ms").and_then(|wait| seconds(wait.parse::<f64>().ok()? / 1e3));
        failure.wait = milliseconds.or_else(|| retry_after(header("retry-after")?)).or(failure.wait);
        failure.cause = match (header("x-should-retry"), failure.cause) {
            (Some("true"), Cause::Invalid) => Cause::Busy,
            (Some("false"), Cause::Busy) => Cause::Refused,
            (_, cause) => cause,
        };
        failure
    }

    /// An error inside a stream. The request was accepted, so an unknown one is worth another try.
    pub fn from_event(event: &str) -> Self {
        Self::classify(event, None, Cause::Busy)
    }

    /// A 200 whose body is not what was asked for.
    pub fn from_document(body: &str) -> Self {
        let is_error = parse(body).is_some_and(|error| error["error"].is_object() || error["object"] == "error");
        Self::classify(body, None, if is_error { Cause::Busy } else { Cause::Address })
    }

    fn classify(body: &str, status: Option<u16>, otherwise: Cause) -> Self {
        let parsed = parse(body).unwrap_or_default();
        let error = parsed.get("error").filter(|error| !error.is_null()).unwrap_or(&parsed);
        let status = status.or_else(|| match error["code"].as_u64() {
            Some(code @ 400..600) => u16::try_from(code).ok(),
            _ => (error["type"] == "invalid_request_error").then_some(400),
        });
        // Written anew, since some servers escape `>` or Chinese.
        let body = if parsed.is_null() { body.trim().to_owned() } else { parsed.to_string() };
        let applies = |rule: &&Rule| rule.status.is_none_or(|only| status == Some(only));
        let rule = TABLE.rules.iter().filter(applies).find(|rule| rule.pattern.0.is_match(body.as_bytes()));
        let by_status = match status {
            Some(401 | 403) => Cause::Key,
            Some(402) => Cause::Balance,
            Some(404 | 405) => Cause::Address,
            Some(413) => Cause::Overflow,
            Some(408 | 409 | 429 | 500..) => Cause::Busy,
            Some(_) => Cause::Invalid,
            None => otherwise,
        };
        Self {
            cause: rule.map_or(by_status, |rule| rule.cause),
            words: words(error).unwrap_or_else(|| body.clone()),
            wait: number(&TABLE.wait_s, &body).and_then(seconds).or_else(|| rule?.wait_s.map(Duration::from_secs)),
            body,
        }
    }

    /// The window that an overflow error states.
    pub fn window(&self) -> Option<u64> {
        number(&TABLE.window, &self.body).filter(|window| *window > 0)
    }

    /// The size of the prompt that an overflow error states.
    pub fn prompt_tokens(&self) -> Option<u64> {
        number(&TABLE.prompt, &self.body)
    }

    pub fn names(&self, field: &str) -> bool {
        self.body.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == field)
    }
}

/// MiMo frames an error as an event, and Gemini wraps it in a list.
fn parse(body: &str) -> Option<Value> {
    match serde_json::from_str(body.trim().trim_start_matches("data:")).ok()? {
        Value::Array(errors) => errors.into_iter().next(),
        error => Some(error),
    }
}

fn words(error: &Value) -> Option<String> {
    let places = ["", "/message", "/detail", "/metadata/raw"].iter().filter_map(|place| error.pointer(place)?.as_str());
    // Mostly the name of a field, but MiMo puts its real reason there.
    let reason = error["param"].as_str().filter(|param| param.contains(' '));
    Some(places.chain(reason).collect::<Vec<_>>().join(": ")).filter(|words| !words.is_empty())
}

fn number<T: FromStr>(patterns: &[Pattern], body: &str) -> Option<T> {
    patterns.iter().find_map(|pattern| str::from_utf8(&pattern.0.captures(body.as_bytes())?[1]).ok()?.parse().ok())
}

fn seconds(count: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(count).ok()
}

fn retry_after(value: &str) -> Option<Duration> {
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    value.parse().ok().and_then(seconds).or_else(|| httpdate::parse_http_date(value).ok().map(until))
}
