//! Any bytes open as a conversation, and what opens can be exported and written back.
#![no_main]

use codelite_tui::session::{markdown, parse_entries};

libfuzzer_sys::fuzz_target!(|log: &[u8]| {
    let (entries, length) = parse_entries(log).unwrap();
    assert!(!log[length as usize..].contains(&b'\n'), "only a torn last line is dropped");
    markdown(&entries);
    let written: String = entries.iter().map(|entry| serde_json::to_string(entry).unwrap() + "\n").collect();
    let kinds =
        |entries: &[std::sync::Arc<_>]| Vec::from_iter(entries.iter().map(|entry| std::mem::discriminant(&**entry)));
    assert_eq!(kinds(&parse_entries(written.as_bytes()).unwrap().0), kinds(&entries));
});
