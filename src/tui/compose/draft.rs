//! The message being written. A long paste stands in it as one label, so keys cost the same whatever was pasted.

use super::Field;
use crate::t;
use crate::text::{byte_size, printable};

pub const MAX_DRAFT_BYTES: usize = 16_000_000;
const FOLD_LINES: usize = 10;
const FOLD_BYTES: usize = 2000;

pub struct Draft {
    pub field: Field,
    /// Each label and what it stands for. They stay until the draft is sent, since an undo can bring a label back.
    folds: Vec<(String, String)>,
}

impl Draft {
    pub fn new() -> Self {
        Self { field: Field::growing(), folds: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.field.is_empty()
    }

    pub fn has_folds(&self) -> bool {
        let shown = self.field.text();
        self.folds.iter().any(|(label, _)| shown.contains(label))
    }

    /// With the folds opened.
    pub fn text(&self) -> String {
        let shown = self.field.text();
        let (mut rest, mut text) = (&*shown, String::new());
        // In one pass, because a paste may itself hold something that looks like a label.
        while let Some((at, (label, content))) =
            self.folds.iter().filter_map(|fold| Some((rest.find(&fold.0)?, fold))).min()
        {
            text.extend([&rest[..at], content]);
            rest = &rest[at + label.len()..];
        }
        text + rest
    }

    pub fn take(&mut self) -> String {
        std::mem::replace(self, Self::new()).text()
    }

    pub fn set(&mut self, text: &str) {
        *self = Self::new();
        self.insert(text);
    }

    pub fn insert(&mut self, text: &str) {
        let text = printable(&text.replace("\r\n", "\n").replace('\r', "\n")).into_owned();
        let lines = text.lines().count();
        if lines > FOLD_LINES || text.len() > FOLD_BYTES {
            let size = byte_size(text.len() as u64);
            let size = if lines > 1 { t!("screen.paste_lines", lines = lines, size = size) } else { size };
            let label = t!("screen.paste_label", number = self.folds.len() + 1, size = size);
            self.field.insert_label(&label);
            self.folds.push((label, text));
        } else {
            self.field.insert(&text);
        }
    }
}
