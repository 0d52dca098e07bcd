//! What the approval modal shows.

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::approval::{Modal, Step};
use crate::protocol::{Access, Approval, Risk};
use crate::t;
use crate::text::reveal;
use crate::tui::chrome::{centred, fade, inset, popup, take_bottom};
use crate::tui::keys::Action;
use crate::tui::layout::{Body, Format, Row, Run, paint_rows, row_width, wrap_text};
use crate::tui::pane::{Item, Preview, Role};
use crate::tui::theme::Ink;

const WIDTH: u16 = 76;
const WIDTH_WITH_DIFF: u16 = 120;
/// Any smaller, and the user could not read what they approve.
const SMALLEST: (u16, u16) = (16, 2);
/// In bytes and in lines.
const SHORT_SUBJECT: (usize, usize) = (400, 6);
const CONSEQUENCES: Role = Role::Summary;

pub(super) fn items(approval: &Approval) -> Vec<Item> {
    let mut reason = Body::words(approval.reason.clone(), Ink::Text);
    let access = match approval.access {
        None => None,
        Some(Access::Workspace) => Some((t!("screen.access_workspace"), Ink::Muted)),
        Some(Access::Network) => Some((t!("screen.access_network"), Ink::Warning)),
        Some(Access::Full) => Some((t!("screen.access_full"), Ink::Warning)),
    };
    if let Some((access, ink)) = access {
        reason.push_inked(&format!("\n{access}"), ink);
    }
    let counting = if approval.counting { t!("screen.counting") } else { "" };
    let consequences = Item { role: CONSEQUENCES, ..Item::of(Body::words(counting.to_owned(), Ink::Muted)) };
    let risky = approval.risky_part.clone().unwrap_or_default();
    let subject = Item::of(revealed(&approval.subject, risky.clone()));
    let apart = |item| Item { gap_before: true, ..item };
    let mut items = if approval.subject.len() <= SHORT_SUBJECT.0 && approval.subject.lines().count() <= SHORT_SUBJECT.1
    {
        vec![subject, apart(Item::of(reason)), consequences]
    } else {
        // A long script must not push what is wrong with it out of view.
        let excerpt = approval.subject.get(risky).unwrap_or_default();
        let excerpt = Item { preview: Preview::First(2), ..Item::of(revealed(excerpt, 0..excerpt.len())) };
        vec![excerpt, Item::of(reason), consequences, apart(subject)]
    };
    items.extend(approval.diff.clone().map(|diff| apart(Item::of(Body::new(diff, Format::Diff)))));
    items
}

fn revealed(text: &str, risky: std::ops::Range<usize>) -> Body {
    let mut body = Body::default();
    for (offset, character) in text.char_indices() {
        let ink = if risky.contains(&offset) { Ink::Risky } else { Ink::Strong };
        // A line break ends a command and a wrapped row does not, so they must not look alike.
        if character == '\n' {
            body.push_inked("↵", Ink::Muted);
        }
        match reveal(character) {
            Some(name) => body.push_inked(&name, Ink::Hidden),
            None => body.push_inked(character.encode_utf8(&mut [0; 4]), ink),
        }
    }
    body
}

impl Modal {
    pub fn set_consequences(&mut self, lines: &[String]) {
        if let Some(index) = self.body.find(CONSEQUENCES) {
            self.body.edit(index).body = Body::words(lines.join("\n"), Ink::Text);
        }
    }

    /// `still`: no key has come for a moment. Returns where the cursor belongs, if in the modal.
    pub fn draw(
        &mut self,
        buffer: &mut Buffer,
        space: Rect,
        queued: usize,
        still: bool,
        now: Instant,
    ) -> Option<Position> {
        let width = if self.approval.diff.is_some() { WIDTH_WITH_DIFF } else { WIDTH }.min(space.width);
        let mut footer = self.footer(usize::from(width.saturating_sub(4)), still);
        let body_height = self.body.measure(width.saturating_sub(2), space.height);
        if space.height >= footer.len() as u16 + 5 {
            footer.insert(0, Row::new());
        }
        let area = centred(space, width, body_height + footer.len() as u16 + 2);

        let (title, ink) = match (self.approval.risk, &self.step) {
            (Risk::Dangerous, Step::Confirm) => (t!("screen.dangerous", step = 2), Ink::Alarm),
            (Risk::Dangerous, _) => (t!("screen.dangerous", step = 1), Ink::Alarm),
            _ => (t!("screen.approve").into(), Ink::Warning),
        };
        let mut hints = Vec::new();
        if !self.has_keyboard {
            hints.push(t!("screen.modal_waits").to_owned());
        }
        if body_height + footer.len() as u16 + 2 > area.height {
            hints.push(t!("screen.modal_scrolls").into());
        }
        if queued > 0 {
            hints.push(t!("screen.modal_queue", count = queued));
        }
        fade(buffer, space);
        let mut inner = popup(buffer, area, Run::new(title, Style::from(ink).bold()), &hints.join(" · "), ink);
        let readable = inner.width >= SMALLEST.0 && inner.height >= SMALLEST.1;
        self.shown_at = self.shown_at.or(Some(now)).filter(|_| readable);
        self.has_keyboard &= readable;

        let footer_height = (footer.len() as u16).min(inner.height.saturating_sub(1));
        let mut footer_area = inset(take_bottom(&mut inner, footer_height), 1, 1);
        paint_rows(buffer, footer_area, &footer);
        self.body.draw(buffer, inner, None);
        match &mut self.step {
            Step::Reason(field) => field.draw(buffer, inset(take_bottom(&mut footer_area, 1), 2, 0), ""),
            _ => None,
        }
    }

    fn footer(&self, width: usize, still: bool) -> Vec<Row> {
        match &self.step {
            Step::Choose => self.choice_rows(width),
            Step::Confirm if still => wrap_text(t!("screen.confirm_now"), Ink::Alarm, width),
            Step::Confirm => wrap_text(t!("screen.confirm_soon"), Ink::Muted, width),
            Step::SaveRule => {
                let rule = revealed(self.approval.rule.as_deref().unwrap_or_default(), 0..0);
                let lines = [
                    (t!("screen.rule_intro"), Ink::Text),
                    (rule.text(), Ink::Title),
                    (t!("screen.rule_hint"), Ink::Muted),
                ];
                lines.into_iter().flat_map(|(text, ink)| wrap_text(text, ink, width)).collect()
            }
            Step::Reason(_) => {
                [wrap_text(t!("screen.reason_intro"), Ink::Muted, width), vec![vec![Run::new("› ", Ink::Title)]]]
                    .concat()
            }
        }
    }

    fn choice_rows(&self, width: usize) -> Vec<Row> {
        let mut rows: Vec<Row> = Vec::new();
        for choice in self.choices() {
            let (keys, name) = match choice {
                Action::Approve if self.approval.risk == Risk::Dangerous => ("[y/1] ", t!("screen.choice_continue")),
                Action::Approve => ("[y/1] ", t!("screen.choice_once")),
                Action::Always => ("[a/2] ", t!("screen.choice_always")),
                Action::Refuse => ("[n/3] ", t!("screen.choice_refuse")),
                _ => ("[e/4] ", t!("screen.choice_refuse_because")),
            };
            let selected = self.has_keyboard && choice == self.selected;
            let ground = if selected { Style::from(Ink::Selected).bold() } else { Style::new() };
            let (key_ink, name_ink) =
                if self.has_keyboard { (Ink::Accent, Ink::Text) } else { (Ink::Muted, Ink::Muted) };
            let runs = [
                Run::new(if selected { "▸" } else { " " }, ground.patch(key_ink)),
                Run::new(keys, ground.patch(key_ink)),
                Run::new(format!("{name} "), ground.patch(name_ink)),
            ];
            match rows.last_mut() {
                Some(row) if row_width(row) + row_width(&runs) < width => {
                    row.extend([Run::blank(1)].into_iter().chain(runs))
                }
                _ => rows.push(runs.into()),
            }
        }
        rows
    }
}
