//! A request as the server saw it, readable without knowing its wire format.

use std::collections::BTreeMap;
use std::time::Instant;

use serde_json::Value;

use super::Wire;

#[derive(Debug, Clone)]
pub struct Seen {
    pub wire: Wire,
    pub path: String,
    pub body: Value,
    /// Of the body, in bytes.
    pub size: usize,
    /// The names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub arrived: Instant,
}

/// The conversation as a flat list.
#[derive(Debug, Clone, PartialEq)]
pub enum Part {
    System(String),
    User(String),
    Assistant(String),
    Call { id: String, name: String, arguments: String },
    Result { id: String, text: String },
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A string, or the text blocks of a list.
fn text(content: &Value) -> String {
    let blocks = list(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().map_or_else(|| blocks.collect::<Vec<_>>().join("\n\n"), str::to_owned)
}

/// Four ASCII characters to a token, and one token for any other.
pub(super) fn tokens(text: &str) -> u64 {
    text.chars().map(|c| if c.is_ascii() { 1 } else { 4 }).sum::<u64>().div_ceil(4)
}

impl Seen {
    /// The messages or items, as they were sent.
    pub fn messages(&self) -> &[Value] {
        list(&self.body[if self.wire == Wire::Responses { "input" } else { "messages" }])
    }

    pub fn parts(&self) -> Vec<Part> {
        let system = ["system", "instructions"].iter().filter_map(|field| self.body.get(field));
        let mut parts: Vec<_> = system.map(|system| Part::System(text(system))).collect();
        let call = |id: &Value, name: &Value, arguments: &Value| Part::Call {
            id: string(id),
            name: string(name),
            arguments: match self.wire {
                Wire::Chat | Wire::Responses => string(arguments),
                Wire::Anthropic | Wire::Ollama => arguments.to_string(),
            },
        };
        let result = |id: &Value, content: &Value| Part::Result { id: string(id), text: text(content) };
        for message in self.messages() {
            let content = &message["content"];
            let blocks = |kind: &'static str| list(content).iter().filter(move |block| block["type"] == kind);
            parts.extend(blocks("tool_result").map(|block| result(&block["tool_use_id"], &block["content"])));
            let said = text(content);
            parts.extend(match message["role"].as_str().or(message["type"].as_str()).unwrap_or_default() {
                "system" | "developer" => Some(Part::System(said)),
                "user" if !said.is_empty() => Some(Part::User(said)),
                "assistant" if !said.is_empty() => Some(Part::Assistant(said)),
                "tool" => Some(result(&message["tool_call_id"], content)),
                "function_call" => Some(call(&message["call_id"], &message["name"], &message["arguments"])),
                "function_call_output" => Some(result(&message["call_id"], &message["output"])),
                _ => None,
            });
            parts.extend(blocks("tool_use").map(|block| call(&block["id"], &block["name"], &block["input"])));
            for made in list(&message["tool_calls"]) {
                parts.push(call(&made["id"], &made["function"]["name"], &made["function"]["arguments"]));
            }
        }
        parts
    }

    pub fn system(&self) -> String {
        self.parts()
            .into_iter()
            .filter_map(|part| if let Part::System(text) = part { Some(text) } else { None })
            .collect()
    }

    /// Neighbouring user messages arrive as one.
    pub fn user_texts(&self) -> Vec<String> {
        self.parts()
            .into_iter()
            .filter_map(|part| if let Part::User(text) = part { Some(text) } else { None })
            .collect()
    }

    pub fn assistant_texts(&self) -> Vec<String> {
        let said = |part| if let Part::Assistant(text) = part { Some(text) } else { None };
        self.parts().into_iter().filter_map(said).collect()
    }

    /// Tool results, oldest first.
    pub fn results(&self) -> Vec<String> {
        let result = |part| if let Part::Result { text, .. } = part { Some(text) } else { None };
        self.parts().into_iter().filter_map(result).collect()
    }

    pub fn last_result(&self) -> String {
        self.results().pop().expect("the request holds a tool result")
    }

    /// The names of the tools that the model may call; empty for a summary request.
    pub fn tools(&self) -> Vec<String> {
        let choice = &self.body["tool_choice"];
        let offered = list(&self.body["tools"]).iter().filter(|_| choice != "none" && choice["type"] != "none");
        offered.map(|tool| string(&tool.get("function").unwrap_or(tool)["name"])).collect()
    }

    /// Each image in base64, oldest first.
    pub fn images(&self) -> Vec<String> {
        fn find(value: &Value) -> Vec<String> {
            let url = value["image_url"].get("url").unwrap_or(&value["image_url"]).as_str();
            let own = url.and_then(|url| Some(url.split_once(";base64,")?.1)).or(value["source"]["data"].as_str());
            let nested = list(&value["content"]).iter().chain(list(&value["output"])).flat_map(find);
            own.map(str::to_owned).into_iter().chain(list(&value["images"]).iter().map(string)).chain(nested).collect()
        }
        self.messages().iter().flat_map(find).collect()
    }

    /// The size of the prompt by this server's count.
    pub fn tokens(&self) -> u64 {
        let size = |part: &Part| match part {
            Part::System(text) | Part::User(text) | Part::Assistant(text) | Part::Result { text, .. } => tokens(text),
            Part::Call { name, arguments, .. } => tokens(name) + tokens(arguments),
        };
        self.parts().iter().map(size).sum::<u64>()
            + self.body.get("tools").map_or(0, |tools| tokens(&tools.to_string()))
    }

    /// Whether a provider's cache of `earlier` would hit: this request only adds to it. A last user message that
    /// got no reply may have grown at its end.
    pub fn extends(&self, earlier: &Self) -> bool {
        let count = earlier.messages().len();
        let shares = |count| self.prefix(count) == earlier.prefix(count);
        let (old, new) = (earlier.parts(), self.parts());
        let grew = matches!((old.last(), new.get(old.len() - 1)), (Some(Part::User(old)), Some(Part::User(new))) if new.starts_with(old));
        count <= self.messages().len()
            && (shares(count) || shares(count - 1) && (grew || self.wire == Wire::Anthropic && new.starts_with(&old)))
    }

    /// A digest of the system prompt, the tools and the first `count` messages. Cache markers do not count.
    pub(super) fn prefix(&self, count: usize) -> String {
        let head = ["model", "system", "instructions", "tools"].map(|field| &self.body[field]);
        let all: String = head.into_iter().chain(&self.messages()[..count]).map(Value::to_string).collect();
        blake3::hash(all.replace(r#","cache_control":{"type":"ephemeral"}"#, "").as_bytes()).to_string()
    }
}
