//! Any text fits any width and points back into its source.
#![no_main]

use codelite_tui::tui::layout::{markdown, row_width};

libfuzzer_sys::fuzz_target!(|source: &str| {
    let width = source.len() % 97 + 2;
    for row in markdown(source, width) {
        assert!(row_width(&row) <= width);
        assert!(row.iter().filter_map(|run| run.source.clone()).all(|range| source.get(range).is_some()));
    }
});
