//! Log entries and streamed text become the items of the chat pane.

use std::sync::Arc;

use super::layout::{Body, Format, Highlighter, Source};
use super::pane::{Heading, Item, Pane, Preview, Role};
use super::theme::Ink;
use crate::protocol::{Entry, Level, Prompt, Reply, StopReason, TurnEnded};
use crate::t;
use crate::text::{duration, token_count};

const LIVE_REASONING_ROWS: usize = 4;
const PROMPT_ROWS: usize = 12;
const SUMMARY_ROWS: usize = 12;

pub struct Transcript {
    pub pane: Pane,
    /// The items of the reply in progress.
    reasoning: Option<usize>,
    text: Option<usize>,
}

impl Transcript {
    pub fn new(highlighter: &Highlighter) -> Self {
        Self { pane: Pane::following(highlighter), reasoning: None, text: None }
    }

    pub fn push(&mut self, mut item: Item) {
        let is_call = |item: &Item| matches!(item.role, Role::Call(_));
        item.gap_before = self.pane.items().last().is_some_and(|last| !(is_call(last) && is_call(&item)));
        self.pane.push(item);
    }

    pub fn stream_reasoning(&mut self, more: &str) {
        let index = *self.reasoning.get_or_insert(self.pane.items().len());
        if index == self.pane.items().len() {
            self.push(reasoning_item(String::new().into(), true));
        }
        self.pane.append(index, more);
    }

    pub fn stream_text(&mut self, more: &str) {
        if self.text.is_none() {
            if more.trim().is_empty() {
                return;
            }
            if let Some(index) = self.reasoning {
                let so_far = self.pane.items()[index].body.text().to_owned();
                self.replace(index, reasoning_item(so_far.into(), false));
            }
            self.text = Some(self.pane.items().len());
            self.push(reply_item(String::new().into()));
        }
        self.text.into_iter().for_each(|index| self.pane.append(index, more));
    }

    pub fn forget_streamed(&mut self) {
        let mut streamed = [self.reasoning.take(), self.text.take()];
        streamed.sort();
        streamed.into_iter().rev().flatten().for_each(|index| self.pane.remove(index));
    }

    pub fn record(&mut self, entry: &Arc<Entry>) {
        let text = || Source::Logged(entry.clone(), text_of);
        match &**entry {
            Entry::Prompt(prompt) => self.push(prompt_item(prompt, text())),
            Entry::Reply(reply) => self.finish_reply(reply, entry),
            Entry::Summary { .. } => self.push(Item {
                role: Role::Summary,
                heading: Some(ruled(t!("screen.summary").into(), Ink::Accent)),
                gutter: ("│ ", "│ ", Ink::Border),
                preview: Preview::First(SUMMARY_ROWS),
                ..Item::of(Body::new(text(), Format::Markdown))
            }),
            Entry::Notice { level, .. } => {
                let (mark, ink) = level_mark(*level);
                let body = Body::words(text(), if *level == Level::Info { Ink::Text } else { ink });
                self.push(Item { failed: *level == Level::Error, gutter: (mark, "  ", ink), ..Item::of(body) });
            }
            Entry::TurnEnded(turn) => {
                // What no entry has replaced is not in the log, and would be gone after a resume.
                self.forget_streamed();
                self.push(Item { role: Role::TurnEnd, heading: Some(turn_heading(turn)), ..Item::default() });
            }
            _ => {}
        }
    }

    fn finish_reply(&mut self, reply: &Reply, entry: &Arc<Entry>) {
        let source = |field| Source::Logged(entry.clone(), field);
        let reasoning = (!reply.reasoning.trim().is_empty()).then(|| reasoning_item(source(reasoning_of), false));
        let mut text = (!reply.text.trim().is_empty()).then(|| reply_item(source(text_of)));
        if let Some(item) = text.as_mut().filter(|_| reply.cut_off) {
            item.foot = Body::words(t!("screen.cut_off").to_owned(), Ink::Muted);
        }
        // In place where possible, so that a reader who has scrolled into the reply stays where they are.
        if (reasoning.is_some(), text.is_some()) != (self.reasoning.is_some(), self.text.is_some()) {
            self.forget_streamed();
        }
        for (streamed, item) in [(self.reasoning.take(), reasoning), (self.text.take(), text)] {
            match (streamed, item) {
                (Some(index), Some(item)) => self.replace(index, item),
                (None, Some(item)) => self.push(item),
                (_, None) => {}
            }
        }
    }

    fn replace(&mut self, index: usize, item: Item) {
        let old = self.pane.edit(index);
        *old = Item { gap_before: old.gap_before, expanded: old.expanded, ..item };
    }
}

pub fn level_mark(level: Level) -> (&'static str, Ink) {
    match level {
        Level::Info => ("· ", Ink::Accent),
        Level::Warning => ("! ", Ink::Warning),
        Level::Error => ("✗ ", Ink::Error),
    }
}

fn text_of(entry: &Entry) -> Option<&str> {
    match entry {
        Entry::Prompt(Prompt { text, .. })
        | Entry::Reply(Reply { text, .. })
        | Entry::Summary { text, .. }
        | Entry::Notice { text, .. } => Some(text),
        _ => None,
    }
}

fn reasoning_of(entry: &Entry) -> Option<&str> {
    if let Entry::Reply(reply) = entry { Some(&reply.reasoning) } else { None }
}

fn prompt_item(prompt: &Prompt, text: Source) -> Item {
    let mut attached: Vec<_> = prompt.attachments.iter().map(|file| format!("+ {}", file.path)).collect();
    attached.extend(prompt.images.iter().map(|image| format!("+ {}", image.media_type)));
    Item {
        role: Role::Prompt,
        gutter: (if prompt.steering { "» " } else { "› " }, "  ", Ink::Title),
        foot: Body::words(attached.join("\n"), Ink::Muted),
        preview: Preview::First(PROMPT_ROWS),
        ..Item::of(Body::words(text, Ink::Strong))
    }
}

fn reply_item(text: Source) -> Item {
    Item { role: Role::Reply, ..Item::of(Body::new(text, Format::Markdown)) }
}

fn reasoning_item(text: Source, live: bool) -> Item {
    let title =
        if live { t!("screen.reasoning_live").into() } else { t!("screen.reasoning", count = text.chars().count()) };
    Item {
        role: Role::Reasoning,
        heading: Some(Heading {
            before: vec![("∴ ".into(), Ink::Muted)],
            title,
            ink: Ink::Thought,
            ..Heading::default()
        }),
        gutter: ("  ", "  ", Ink::Muted),
        preview: if live { Preview::Last(LIVE_REASONING_ROWS) } else { Preview::Nothing },
        ..Item::of(Body::words(text, Ink::Thought))
    }
}

fn ruled(title: String, ink: Ink) -> Heading {
    Heading {
        before: vec![("── ".into(), Ink::Border)], title: title + " ", ink, ruled: true, ..Heading::default()
    }
}

fn turn_heading(turn: &TurnEnded) -> Heading {
    let (ending, ink) = match turn.reason {
        StopReason::Done => (None, Ink::Muted),
        StopReason::PlanReady => (Some(t!("screen.turn_plan_ready").into()), Ink::Accent),
        StopReason::Paused => (Some(t!("screen.turn_paused", rounds = turn.rounds)), Ink::Warning),
        StopReason::Interrupted => (Some(t!("screen.turn_interrupted").into()), Ink::Warning),
        StopReason::Failed => (Some(t!("screen.turn_failed").into()), Ink::Error),
    };
    let files = match turn.files_changed {
        0 => None,
        1 => Some(t!("screen.one_file_changed").into()),
        count => Some(t!("screen.files_changed", count = count)),
    };
    let (input, output) = (token_count(turn.usage.input), token_count(turn.usage.output));
    let tokens =
        (turn.usage.input + turn.usage.output > 0).then(|| t!("screen.tokens", input = input, output = output));
    let facts: Vec<String> = [ending, files, Some(duration(turn.duration_ms)), tokens].into_iter().flatten().collect();
    ruled(facts.join(" · "), ink)
}
