//! Any text fits any width and points back into its source.
#![no_main]

use codelite_tui::tui::layout::{markdown, row_width};

libfuzzer_sys::fuzz_target!(|source: &str| {
    // Below this a gutter and one wide character do not fit, and painting clips the row.
    let width = source.len() % 97 + 8;
    for row in markdown(source, width) {
        assert!(row_width(&row) <= width);
        assert!(row.iter().filter_map(|run| run.source.clone()).all(|range| source.get(range).is_some()));
    }
});
