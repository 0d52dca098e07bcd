//! A scripted model on a loopback port. It speaks all four wire formats and refuses what real providers refuse.

mod http;
mod script;
mod seen;
mod streams;
mod strict;

use std::collections::VecDeque;
use std::io::{self, BufReader};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};

pub use self::script::*;
pub use self::seen::*;

/// What a scripted model answers to a request that offers no tools.
pub const SUMMARY: &str = "The earlier work, in short.";
/// The one model that the server lists.
pub const NAME: &str = "scripted";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    Chat,
    Responses,
    Anthropic,
    Ollama,
}

impl Wire {
    pub const ALL: [Self; 4] = [Self::Chat, Self::Responses, Self::Anthropic, Self::Ollama];

    /// As written in the configuration.
    pub fn name(self) -> &'static str {
        ["chat", "responses", "anthropic", "ollama"][self as usize]
    }

    fn path(self) -> &'static str {
        ["/v1/chat/completions", "/v1/responses", "/v1/messages", "/api/chat"][self as usize]
    }
}

type Answerer = Box<dyn Fn(&Seen) -> Scripted + Send + Sync>;

#[derive(Default)]
struct State {
    script: VecDeque<Scripted>,
    requests: Vec<Seen>,
    /// Requests to any other path, such as the list of models.
    probes: Vec<Seen>,
    pages: Vec<(String, Scripted)>,
    refusals: Vec<String>,
    refusals_read: usize,
    window: Option<u64>,
    window_is_listed: bool,
    connections: usize,
    stopped: bool,
}

struct Server {
    state: Mutex<State>,
    answerer: Option<Answerer>,
}

/// Dropping it fails the test if a request was refused and the test never looked at [`Model::refusals`].
pub struct Model {
    address: SocketAddr,
    server: Arc<Server>,
}

impl Model {
    /// Gives the replies in order. A request that offers no tools gets [`SUMMARY`] and consumes nothing.
    pub fn start(replies: impl IntoIterator<Item = Scripted>) -> Self {
        let model = Self::listen(None);
        model.push(replies);
        model
    }

    /// Asks `answer` for each reply, summaries included. Pushed replies come first.
    pub fn answering(answer: impl Fn(&Seen) -> Scripted + Send + Sync + 'static) -> Self {
        Self::listen(Some(Box::new(answer)))
    }

    fn listen(answerer: Option<Answerer>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Arc::new(Server { state: Mutex::default(), answerer });
        let model = Self { address: listener.local_addr().unwrap(), server: server.clone() };
        thread::spawn(move || {
            for connection in listener.incoming().flatten().take_while(|_| !server.state().stopped) {
                server.state().connections += 1;
                let server = server.clone();
                thread::spawn(move || server.serve(connection));
            }
        });
        model
    }

    pub fn push(&self, replies: impl IntoIterator<Item = Scripted>) {
        self.server.state().script.extend(replies);
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn base_url(&self, wire: Wire) -> String {
        self.origin() + if wire == Wire::Ollama { "" } else { "/v1" }
    }

    /// Every request for a reply, refused ones too.
    pub fn requests(&self) -> Vec<Seen> {
        self.server.state().requests.clone()
    }

    pub fn request_count(&self) -> usize {
        self.server.state().requests.len()
    }

    pub fn probes(&self) -> Vec<Seen> {
        self.server.state().probes.clone()
    }

    pub fn connections(&self) -> usize {
        self.server.state().connections
    }

    pub fn refusals(&self) -> Vec<String> {
        let mut state = self.server.state();
        state.refusals_read = state.refusals.len();
        state.refusals.clone()
    }

    /// Longer prompts are refused, and the list of models states the window.
    pub fn set_window(&self, tokens: u64) {
        let mut state = self.server.state();
        (state.window, state.window_is_listed) = (Some(tokens), true);
    }

    /// Longer prompts are refused, and only that error states the window.
    pub fn set_unlisted_window(&self, tokens: u64) {
        let mut state = self.server.state();
        (state.window, state.window_is_listed) = (Some(tokens), false);
    }

    /// Serves `answer`, made by [`raw`] or [`fails`], at `path`.
    pub fn set_page(&self, path: &str, answer: Scripted) {
        self.server.state().pages.insert(0, (path.to_owned(), answer));
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.state().stopped = true;
        let _ = TcpStream::connect(self.address);
        let state = self.server.state();
        let unread = &state.refusals[state.refusals_read..];
        assert!(unread.is_empty() || thread::panicking(), "the model refused requests: {unread:#?}");
    }
}

impl Server {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn serve(&self, mut connection: TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let mut reader = BufReader::new(connection.try_clone()?);
        loop {
            let seen = http::read_request(&mut reader)?;
            let (answer, number) =
                if seen.path == seen.wire.path() { self.reply(&seen) } else { (self.page(&seen), 0) };
            let (content_type, pieces) = streams::render(&answer, &seen, number);
            http::respond(&mut connection, &answer, content_type, &pieces)?;
        }
    }

    /// The number makes the ids of calls unique.
    fn reply(&self, seen: &Seen) -> (Scripted, usize) {
        let mut state = self.state();
        state.requests.push(seen.clone());
        let number = state.requests.len();
        if let Err(reason) = strict::check(seen, state.window) {
            let body = json!({"error": {"type": "invalid_request_error", "message": reason}});
            state.refusals.push(format!("request {number}: {reason}"));
            return (fails(400, body), number);
        }
        let wants_summary = seen.tools().is_empty();
        let scripted = if wants_summary { None } else { state.script.pop_front() };
        drop(state);
        let answer = scripted.unwrap_or_else(|| match &self.answerer {
            Some(answer) => answer(seen),
            None if wants_summary => says(SUMMARY),
            None => fails(400, json!({"error": {"message": "the script has no more replies"}})),
        });
        (answer, number)
    }

    fn page(&self, seen: &Seen) -> Scripted {
        let mut state = self.state();
        state.probes.push(seen.clone());
        let path = seen.path.split('?').next().unwrap_or_default();
        if let Some((_, page)) = state.pages.iter().find(|(known, _)| known == path) {
            return page.clone();
        }
        let window = state.window.filter(|_| state.window_is_listed);
        let page: Value = match path {
            "/v1/models" => json!({"data": [{"id": NAME, "context_length": window}]}),
            "/api/tags" => json!({"models": [{"name": NAME}]}),
            "/api/show" => json!({
                "capabilities": ["completion", "tools", "vision"],
                "model_info": {"general.architecture": "llama", "llama.context_length": window},
            }),
            _ => return fails(404, "404 page not found"),
        };
        raw(page.to_string())
    }
}
