//! A call recovered from text names an offered tool and has a JSON object for arguments.
#![no_main]

use codelite_tui::protocol::ToolSpec;
use codelite_tui::provider::stream::printed_calls;
use serde_json::{Value, json};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let parameters =
        json!({ "type": "object", "properties": { "path": { "type": "string" }, "limit": { "type": "integer" } } });
    let tools = [ToolSpec { name: "read_file".to_owned(), description: String::new(), parameters }];
    if let Some((before, calls)) = printed_calls(text, &tools) {
        assert!(text.contains(before) && !calls.is_empty());
        for call in calls {
            assert_eq!(call.name, "read_file");
            assert!(serde_json::from_str::<Value>(&call.arguments).unwrap().is_object());
        }
    }
});
