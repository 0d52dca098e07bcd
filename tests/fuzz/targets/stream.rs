//! A response gives the same reply wherever it is cut, and a call's arguments are always a JSON object.
#![no_main]

use codelite_tui::config::providers::Wire;
use codelite_tui::protocol::Reply;
use codelite_tui::provider::stream::assemble;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    // Ids that the server left out are made up at random.
    let content = |reply: Reply| {
        (reply.text, reply.reasoning, Vec::from_iter(reply.calls.into_iter().map(|call| call.arguments)))
    };
    for wire in [Wire::Chat, Wire::Responses, Wire::Anthropic, Wire::Ollama] {
        let whole = assemble(wire, [body], &[]).ok().map(content);
        assert_eq!(whole, assemble(wire, body.chunks(body.len() % 13 + 1), &[]).ok().map(content));
        for arguments in whole.iter().flat_map(|(_, _, calls)| calls) {
            assert!(serde_json::from_str::<serde_json::Value>(arguments).unwrap().is_object());
        }
    }
});
