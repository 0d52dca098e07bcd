//! Reasoning that a server left in the text, between `<think>` tags.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";
/// A model may start a call without closing its thought.
const CALL: &str = "\n<tool_call>";
/// Past this much leading space, no tag is coming.
const LONGEST_LEAD: usize = 64;

#[derive(Default)]
pub struct ThinkTags {
    place: Place,
    /// What may be the start of a tag.
    held: String,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Place {
    #[default]
    Start,
    Inside,
    JustAfter,
    Text,
}

impl ThinkTags {
    pub fn route(&mut self, piece: &str, reasoning: &mut String, text: &mut String) {
        if self.place == Place::Text {
            return text.push_str(piece);
        }
        let all = std::mem::take(&mut self.held) + piece;
        let mut rest = all.as_str();
        if self.place == Place::Start {
            let trimmed = rest.trim_start();
            if let Some(inside) = trimmed.strip_prefix(OPEN) {
                (self.place, rest) = (Place::Inside, inside);
            } else if !OPEN.starts_with(trimmed) || rest.len() > LONGEST_LEAD {
                self.place = Place::Text;
            }
        }
        if self.place == Place::Inside {
            let end = [CLOSE, CALL].iter().filter_map(|tag| rest.find(tag)).min();
            let (thought, after) = rest.split_at(end.unwrap_or_else(|| start_of_partial_tag(rest)));
            reasoning.push_str(if reasoning.is_empty() { thought.trim_start() } else { thought });
            rest = after;
            if end.is_some() {
                (self.place, rest) = (Place::JustAfter, after.strip_prefix(CLOSE).unwrap_or(after));
            }
        }
        if self.place == Place::JustAfter {
            rest = rest.trim_start();
            if !rest.is_empty() {
                self.place = Place::Text;
            }
        }
        if self.place == Place::Text { text } else { &mut self.held }.push_str(rest);
    }

    pub fn flush(&mut self, reasoning: &mut String, text: &mut String) {
        if self.place == Place::Inside { reasoning } else { text }.push_str(&std::mem::take(&mut self.held));
    }
}

fn start_of_partial_tag(text: &str) -> usize {
    let may_be_tag =
        |start: &usize| text.get(*start..).is_some_and(|end| CLOSE.starts_with(end) || CALL.starts_with(end));
    (text.len().saturating_sub(CALL.len())..text.len()).find(may_be_tag).unwrap_or(text.len())
}

/// The reasoning and the text, where the server's template supplied the opening tag.
pub fn split_unopened(text: &str) -> Option<(&str, &str)> {
    let (before, after) = text.split_once(CLOSE)?;
    let is_quoted = before.contains(OPEN) || before.ends_with(' ') || before.matches('`').count() % 2 == 1;
    (!is_quoted && after.starts_with('\n')).then(|| (before.trim(), after.trim_start()))
}
