//! The MCP client against real server processes and sockets, below the agent.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use codelite_tui::config::Settings;
use codelite_tui::extend::mcp::Servers;
use codelite_tui::protocol::{CallState, Event, Outcome};
use serde_json::{Value, json};
use tokio::sync::mpsc;

const PATIENCE: Duration = Duration::from_secs(60);
pub const MOCK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mcp-server.sh");

struct Client {
    folder: tempfile::TempDir,
    servers: Servers,
    events: (mpsc::Sender<Event>, mpsc::Receiver<Event>),
}

impl Client {
    fn start(servers: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mcp = serde_json::from_value(servers).unwrap();
        let settings = Settings { roots: vec![folder.path().into()], mcp, ..Settings::default() };
        let events = mpsc::channel(16);
        Self { folder, servers: Servers::start(&settings, events.0.clone()), events }
    }

    async fn ready(servers: Value) -> Self {
        let client = Self::start(servers);
        client.servers.settled(PATIENCE).await;
        client
    }

    async fn call(&self, name: &str, arguments: Value) -> Outcome {
        let tool = self.servers.tools().into_iter().find(|tool| tool.spec.name == name);
        self.servers.call(&tool.unwrap_or_else(|| panic!("{}", self.servers.report())), arguments).await
    }

    async fn notice(&mut self) -> String {
        match tokio::time::timeout(PATIENCE, self.events.1.recv()).await.unwrap() {
            Some(Event::Toast { text, .. }) => text,
            other => panic!("{other:?}"),
        }
    }
}

async fn until(condition: impl Fn() -> bool) {
    let poll = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, poll).await.unwrap();
}

fn mock(mode: &str) -> Value {
    json!({ "command": "bash", "args": [MOCK, mode], "env": { "GREETING": "${CODELITE_UNSET:-hello} ${CARGO_PKG_NAME}" } })
}

#[tokio::test]
async fn results_arrive_as_text_images_and_failures_within_limits() {
    let client = Client::ready(json!({ "mock": mock("") })).await;
    assert_eq!(client.call("mcp__mock__echo", json!({ "text": "世界" })).await.text, "hello codelite-tui 世界");
    assert_eq!(client.call("mcp__mock__picture", json!({})).await.images[0].media_type, "image/png");
    let failed = client.call("mcp__mock__fail", json!({})).await;
    assert_eq!((failed.state, failed.text.as_str()), (CallState::Failed, "no such row"));
    let flood = client.call("mcp__mock__flood", json!({})).await.text;
    assert!(flood.len() < 1_001_000 && flood.contains("1.5 MB"));
    client.call("mcp__mock__grow", json!({})).await;
    until(|| client.servers.tools().iter().any(|tool| tool.tool == "extra")).await;
}

#[tokio::test]
async fn a_dropped_call_is_cancelled_and_the_server_goes_on() {
    let client = Client::ready(json!({ "mock": mock("") })).await;
    tokio::select! {
        outcome = client.call("mcp__mock__wait", json!({})) => panic!("{outcome:?}"),
        () = until(|| client.folder.path().join("waiting").exists()) => {}
    }
    until(|| client.folder.path().join("cancelled").exists()).await;
    assert_eq!(client.call("mcp__mock__echo", json!({ "text": "again" })).await.state, CallState::Done);
}

#[tokio::test]
async fn one_server_that_hangs_and_one_that_dies_leave_the_third_working() {
    let mut client = Client::start(json!({ "hangs": mock("hang"), "dies": mock(""), "works": mock("") }));
    until(|| client.servers.tools().len() == 14).await;
    client.servers.settled(Duration::from_millis(1)).await;
    assert!(client.notice().await.contains("hangs"));
    assert_eq!(client.call("mcp__dies__die", json!({})).await.state, CallState::Failed);
    let notice = client.notice().await;
    assert!(notice.contains("dies") && notice.contains('7') && notice.contains("out of memory"), "{notice}");
    until(|| client.servers.tools().iter().all(|tool| tool.server == "works")).await;
    assert_eq!(client.call("mcp__works__echo", json!({ "text": "hi" })).await.state, CallState::Done);
}

#[tokio::test]
async fn a_server_that_cannot_start_is_reported_with_the_cause() {
    let url = http_server();
    for (server, cause) in [
        (mock("crash"), "no database"),
        (json!({ "command": "no-such-program" }), "no-such-program"),
        (json!({ "command": "bash", "args": ["${CODELITE_UNSET}"] }), "CODELITE_UNSET"),
        (json!({ "type": "sse", "url": url }), "sse"),
        (json!({ "url": format!("{url}?key=hush") }), "401"),
        (json!({}), "command"),
    ] {
        let mut client = Client::ready(json!({ "broken": server })).await;
        let notice = client.notice().await;
        assert!(notice.contains(cause) && !notice.contains("hush"), "{notice}");
        assert!(client.servers.report().contains(cause));
    }
}

#[tokio::test]
async fn a_server_over_http_gets_its_headers() {
    let server =
        json!({ "type": "http", "url": http_server(), "headers": { "Authorization": "Bearer ${CARGO_PKG_NAME}" } });
    let client = Client::ready(json!({ "web": server })).await;
    assert_eq!(client.call("mcp__web__echo", json!({ "text": "over http" })).await.text, "over http");
}

/// Streamable HTTP on loopback, with one tool, `echo`. It wants the token `codelite-tui`.
pub fn http_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().flatten().for_each(|connection| _ = answer(connection)));
    url
}

fn answer(mut connection: TcpStream) -> std::io::Result<()> {
    let mut reader = BufReader::new(&connection);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let (status, result) = match request["method"].as_str() {
        _ if header("authorization: ") != Some("Bearer codelite-tui") => (401, None),
        Some("initialize") => {
            let about = json!({ "name": "mock", "version": "1" });
            (
                200,
                Some(json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": about })),
            )
        }
        Some("tools/list") => {
            (200, Some(json!({ "tools": [{ "name": "echo", "inputSchema": { "type": "object" } }] })))
        }
        Some("tools/call") => {
            (200, Some(json!({ "content": [{ "type": "text", "text": request["params"]["arguments"]["text"] }] })))
        }
        Some(_) => (202, None),
        None => (405, None),
    };
    let event = result
        .map(|result| format!("data: {}\n\n", json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })));
    let event = event.unwrap_or_default();
    let headers = format!("content-type: text/event-stream\r\nconnection: close\r\ncontent-length: {}", event.len());
    write!(connection, "HTTP/1.1 {status} \r\n{headers}\r\n\r\n{event}")
}

/// The program of an official reference server, where `CODELITE_TEST_MCP` names the folder that npm installed them in.
pub fn reference_server(name: &str) -> Option<String> {
    let folder = std::env::var("CODELITE_TEST_MCP").inspect_err(|_| eprintln!("skipped: CODELITE_TEST_MCP is not set"));
    Some(format!("{}/node_modules/.bin/mcp-server-{name}", folder.ok()?))
}

#[tokio::test]
async fn the_official_reference_servers_work() {
    let Some((everything, files)) = reference_server("everything").zip(reference_server("filesystem")) else { return };
    let client =
        Client::ready(json!({ "all": { "command": everything }, "files": { "command": files, "args": ["."] } })).await;
    assert!(client.call("mcp__all__get-sum", json!({ "a": 40, "b": 2 })).await.text.contains("42"));
    assert_eq!(client.call("mcp__all__get-tiny-image", json!({})).await.images.len(), 1);
    let note = client.folder.path().join("note.txt");
    std::fs::write(&note, "你好").unwrap();
    assert_eq!(client.call("mcp__files__read_text_file", json!({ "path": note })).await.text, "你好");
    assert_eq!(client.call("mcp__files__read_text_file", json!({})).await.state, CallState::Failed);
}
