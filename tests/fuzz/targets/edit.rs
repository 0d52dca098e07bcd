//! Editing the bytes of a file has the same result as editing its text.
#![no_main]

use codelite_tui::workspace::files::{Document, matching};

libfuzzer_sys::fuzz_target!(|input: (u8, bool, &str, &str, &str)| {
    let (kind, all, old, new, text) = input;
    let bytes = match kind % 4 {
        0 => text.as_bytes().to_vec(),
        1 => ["\u{feff}", text].concat().into_bytes(),
        2 => ["\u{feff}", text].concat().encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => encoding_rs::GBK.encode(text).0.into_owned(),
    };
    // Without any LF, a CR is the line end.
let carriage_return = if text.contains('\n') { "" } else { "\n" };
let Ok(document) = Document::from_bytes(bytes) else { return };
    let Ok(found) = matching::find(document.text(), old, new, all) else { return };
    let Ok(edited) = document.replaced(&found.replacements) else { return };
    let mut expected = document.text().to_owned();
    for replacement in found.replacements.iter().rev() {
        expected.replace_range(replacement.range.clone(), &replacement.text);
    }
    let (edited, _) = document.encoding().decode_without_bom_handling(&edited);
    let bare = |text: &str| text.replace('\r', carriage_return).replace('\u{feff}', "");
    assert_eq!(bare(&edited), bare(&expected));
});
