//! Where everything goes in a frame.

use std::ops::Range;
use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};

use super::{App, Damage, Layer, Side};
use crate::protocol::{Level, StopReason};
use crate::t;
use crate::tui::chrome::{clear, inset, rule, take_bottom, take_top, upright};
use crate::tui::layout::{Row, Run, clip, indent, one_line, paint, paint_rows, spread, text_width, wrap_text};
use crate::tui::status::{plan_rows, plan_title, status_row};
use crate::tui::theme::Ink;
use crate::tui::transcript::level_mark;

/// Below this width one pane is shown at a time.
const TWO_PANES: u16 = 76;
/// Below this size the input is all that is shown.
const FRAMED: Size = Size::new(8, 5);
const PROMPT_WIDTH: u16 = 3;
const WAITING_ROWS: usize = 3;

/// Inside the borders. A pane that is not shown has an empty area.
#[derive(Default)]
pub struct Areas {
    pub chat: Rect,
    pub tools: Rect,
    pub pager: Rect,
    pub input: Rect,
}

impl Areas {
    pub fn of(&self, side: Side) -> Rect {
        match side {
            Side::Chat => self.chat,
            Side::Tools => self.tools,
            Side::Pager => self.pager,
        }
    }
}

pub struct Frame<'a> {
    pub buffer: &'a Buffer,
    /// The other rows are as they were in the last frame.
    pub changed: Range<u16>,
    pub cursor: Option<Position>,
}

impl App {
    /// `None` when nothing has changed, or when a stream's next frame is not due yet.
    pub fn draw(&mut self, size: Size, now: Instant) -> Option<Frame<'_>> {
        self.tick(now);
        let screen = Rect::from((Position::ORIGIN, size));
        let resized = screen != self.frame.area;
        if !resized && matches!(self.damage, Damage::None | Damage::Streamed) {
            return None;
        }
        let mut buffer = std::mem::take(&mut self.frame);
        let input = self.areas.input;
        let only_input = !resized && self.damage == Damage::Draft && self.input_height(screen) == input.height;
        let (changed, cursor) = if only_input {
            clear(&mut buffer, input);
            (input.top()..input.bottom(), self.draw_input(&mut buffer))
        } else {
            buffer.resize(screen);
            buffer.reset();
            self.drawn_at = Some(now);
            (0..size.height, self.draw_all(&mut buffer, now))
        };
        (self.frame, self.damage) = (buffer, Damage::None);
        Some(Frame { buffer: &self.frame, changed, cursor })
    }

    fn input_height(&mut self, screen: Rect) -> u16 {
        let wanted = self.draft.field.height(screen.width.saturating_sub(PROMPT_WIDTH + 3));
        if self.search.is_some() { 1 } else { wanted.min(screen.height / 3).max(1) }
    }

    fn draw_all(&mut self, buffer: &mut Buffer, now: Instant) -> Option<Position> {
        let mut rest = buffer.area;
        self.calls.refresh(now);
        self.areas = Areas::default();
        let mut space = Rect::default();
        if rest.width < FRAMED.width || rest.height < FRAMED.height {
            self.areas.input = take_bottom(&mut rest, 1);
        } else {
            let width = usize::from(rest.width);
            let help = t!("screen.help_key");
            let status = status_row(&self.status, width.saturating_sub(text_width(help) + 7));
            let bottom = take_bottom(&mut rest, 1);
            rule(buffer, bottom, ["╰", "╯"], [status, vec![Run::new(help, Ink::Muted)]], Ink::Border);

            let input = take_bottom(&mut rest, self.input_height(buffer.area));
            self.areas.input = inset(input, 1, 1);
            let brief_toast = self.toast.as_ref().is_some_and(|toast| {
                toast.level == Level::Info && text_width(&toast.text) <= width / 2 && !toast.text.contains('\n')
            });
            let notes = self.notes(width - 4, brief_toast);
            let notes_height = notes.len().min(usize::from(rest.height.saturating_sub(3) / 2)) as u16;
            let notes_area = take_bottom(&mut rest, notes_height);
            paint_rows(buffer, inset(notes_area, 2, 2), &notes);
            for x in [0, rest.right() - 1] {
                upright(buffer, x, Rect { height: notes_area.height + input.height, ..notes_area }, Ink::Border);
            }

            let separator = take_bottom(&mut rest, 1);
            rule(buffer, separator, ["├", "┤"], self.separator_labels(brief_toast, now), Ink::Border);
            let top = take_top(&mut rest, 1);
            self.draw_panes(buffer, top, rest);
            // On a low screen a dialog needs the borders' rows too.
            space = if rest.height < 12 { top.union(separator) } else { inset(rest, 1, 1) };
        }
        let cursor = self.draw_input(buffer);
        let (queued, still) = (self.layers.len().saturating_sub(1), self.is_still(now));
        match self.layers.front_mut() {
            Some(Layer::Question(_, question)) => question.draw(buffer, space),
            Some(Layer::Approval(_, modal)) => modal.draw(buffer, space, queued, still, now).or(cursor),
            None => {
                if self.menu.is_open() && self.focus.is_none() && self.search.is_none() {
                    self.menu.draw(buffer, space);
                }
                cursor
            }
        }
    }

    fn draw_panes(&mut self, buffer: &mut Buffer, top: Rect, area: Rect) {
        let searched = self.search.as_ref().and_then(|search| search.current()).map(|found| found.0);
        let tools_wanted = searched.or(self.focus) == Some(Side::Tools);
        let split = area.width >= TWO_PANES && (self.tools_shown || tools_wanted) && self.pager.is_none();
        if split {
            let tools_width = (u32::from(area.width) * u32::from(self.tools_percent) / 100) as u16;
            let chat_width = area.width - tools_width;
            self.draw_column(buffer, Side::Chat, ["╭", "┬"], inset(top.union(area), 0, tools_width), false);
            self.draw_column(buffer, Side::Tools, ["┬", "╮"], inset(top.union(area), chat_width - 1, 0), true);
            if let Some(cell) = buffer.cell_mut((chat_width - 1, area.bottom()))
                && cell.symbol() == "─"
            {
                cell.set_symbol("┴");
            }
        } else {
            let side = match self.pager {
                Some(_) => Side::Pager,
                None if tools_wanted => Side::Tools,
                None => Side::Chat,
            };
            self.draw_column(buffer, side, ["╭", "╮"], top.union(area), side != Side::Pager);
        }
    }

    /// `area` includes the top and side borders.
    fn draw_column(&mut self, buffer: &mut Buffer, side: Side, corners: [&str; 2], mut area: Rect, with_plan: bool) {
        let name = match (side, &self.pager) {
            (Side::Pager, Some((title, _))) if !title.is_empty() => title,
            (Side::Tools, _) => t!("screen.tools"),
            _ => t!("screen.chat"),
        };
        let title = if self.focus == Some(side) {
            Run::new(format!("▸ {name}"), Ink::Title)
        } else {
            Run::new(name, Ink::Muted)
        };
        rule(buffer, take_top(&mut area, 1), corners, [vec![title], Row::new()], Ink::Border);
        // A left border that is shared has the other pane's scrollbar on it.
        if area.x == 0 {
            upright(buffer, 0, area, Ink::Border);
        }
        upright(buffer, area.right() - 1, area, Ink::Border);
        let plan_height = self.plan.len().min(usize::from(area.height / 3));
        if with_plan && plan_height > 0 {
            let list = inset(take_bottom(&mut area, plan_height as u16), 2, 2);
            paint_rows(buffer, list, &plan_rows(&self.plan, list.width.into(), plan_height));
            rule(buffer, take_bottom(&mut area, 1), ["├", "┤"], [plan_title(&self.plan), Row::new()], Ink::Border);
        }

        let inner = inset(area, 1, 1);
        let (pane, slot) = match (side, &mut self.pager) {
            (Side::Pager, Some((_, pane))) => (pane, &mut self.areas.pager),
            (Side::Tools, _) => (&mut self.calls.pane, &mut self.areas.tools),
            _ => (&mut self.chat.pane, &mut self.areas.chat),
        };
        *slot = inner;
        pane.draw(buffer, inner, self.search.as_ref().and_then(|search| search.marks(side)));
        if pane.has_more_below() {
            // On the top border, where it hides no text.
            let label = format!(" {} ", t!("screen.more_below"));
            let width = text_width(&label) as u16;
            if let Some(x) = inner.right().checked_sub(width).filter(|&x| x > inner.x + inner.width / 3) {
                let line = Rect::new(x, inner.y - 1, width, 1);
                clear(buffer, line);
                paint(buffer, line, &[Run::new(label, Ink::Accent)]);
            }
        }
        if pane.items().is_empty() {
            self.draw_welcome(buffer, side, inset(inner, 1, 1));
        }
    }

    fn draw_welcome(&self, buffer: &mut Buffer, side: Side, mut area: Rect) {
        let width = usize::from(area.width);
        let rows = if side == Side::Tools {
            wrap_text(t!("screen.no_calls"), Ink::Muted, width)
        } else {
            let version = Run::new(concat!(" ", env!("CARGO_PKG_VERSION")), Ink::Muted);
            let tips = [
                ("/  ", t!("screen.tip_commands")),
                ("@  ", t!("screen.tip_files")),
                ("!  ", t!("screen.tip_shell")),
                ("?  ", t!("screen.tip_keys")),
            ];
            let head = [
                vec![Run::new("codelite-tui", Ink::Title), version],
                vec![Run::new(&self.folder, Ink::Muted)],
                Row::new(),
            ];
            let tips = tips.map(|(key, tip)| vec![Run::new(key, Ink::Accent), Run::new(tip, Ink::Muted)]);
            head.into_iter().chain(tips).map(|row| clip(row, width)).collect()
        };
        let margin = u16::from(usize::from(area.height) > rows.len() + 1);
        take_top(&mut area, margin);
        paint_rows(buffer, area, &rows);
    }

    fn separator_labels(&self, brief_toast: bool, now: Instant) -> [Row; 2] {
        let hint = match (&self.toast, self.focus) {
            (Some(toast), _) if brief_toast => Run::new(&toast.text, Ink::Accent),
            _ if !self.layers.is_empty() => Run::default(),
            _ if self.search.is_some() => Run::new(t!("screen.search_hint"), Ink::Muted),
            (_, Some(Side::Pager)) => Run::new(t!("screen.pager_hint"), Ink::Muted),
            (_, Some(_)) => Run::new(t!("screen.pane_hint"), Ink::Muted),
            _ if self.calls.command_in_foreground() => Run::new(t!("screen.command_hint"), Ink::Muted),
            _ if self.is_busy() => Run::new(t!("screen.busy_hint"), Ink::Muted),
            _ => Run::default(),
        };
        let activity = match self.layers.front() {
            Some(Layer::Approval(..)) => vec![Run::new(t!("screen.needs_answer"), Ink::Warning)],
            Some(Layer::Question(..)) => Row::new(),
            None => self.progress.row(now),
        };
        [activity, vec![hint]]
    }

    /// The rows between the panes and the input.
    fn notes(&self, width: usize, brief_toast: bool) -> Vec<Row> {
        let marked = |text: &str, (mark, ink): (&str, Ink)| {
            let mut rows = wrap_text(text, ink, width - 2);
            indent(&mut rows, &[Run::new(mark, ink)], &[Run::blank(2)]);
            rows
        };
        let mut rows = Vec::new();
        if let Some(toast) = self.toast.as_ref().filter(|_| !brief_toast) {
            rows.extend(marked(&toast.text, level_mark(toast.level)));
        }
        match self.offer() {
            Some(StopReason::Paused) => rows.extend(marked(t!("screen.offer_continue"), ("▸ ", Ink::Warning))),
            Some(_) => rows.extend(marked(t!("screen.offer_plan"), ("▸ ", Ink::Accent))),
            None => {}
        }
        for message in &self.waiting[self.waiting.len().saturating_sub(WAITING_ROWS)..] {
            let text = vec![Run::new("» ", Ink::Accent), Run::new(one_line(message), Ink::Thought)];
            let hint = vec![Run::blank(1), Run::new(t!("screen.waiting"), Ink::Muted)];
            rows.push(spread(text, &Run::blank(1), hint, width));
        }
        rows
    }

    fn draw_input(&mut self, buffer: &mut Buffer) -> Option<Position> {
        let area = self.areas.input;
        let prompt_width = if area.width < FRAMED.width - 2 { 0 } else { PROMPT_WIDTH };
        let text_area = inset(area, prompt_width, prompt_width.min(1));
        let prompt = Rect { width: prompt_width, ..area };
        if let Some(search) = &mut self.search {
            let tally = search.tally();
            let label = spread(Row::new(), &Run::blank(1), vec![Run::new(&tally, Ink::Accent)], text_area.width.into());
            paint(buffer, text_area, &label);
            paint(buffer, prompt, &[Run::new(" / ", Ink::Title)]);
            return search.field.draw(buffer, inset(text_area, 0, text_width(&tally) as u16 + 1), t!("screen.search"));
        }
        let shell = self.draft.field.text().starts_with(['!', '！']);
        let mark = match self.focus {
            Some(_) => Run::new(" › ", Ink::Muted),
            None if shell => Run::new(" $ ", Ink::Warning),
            None => Run::new(" › ", Ink::Title),
        };
        paint(buffer, prompt, &[mark]);
        let placeholder = match self.is_busy() {
            _ if !self.layers.is_empty() => "",
            true => t!("screen.placeholder_busy"),
            false => t!("screen.placeholder"),
        };
        self.draft.field.draw(buffer, text_area, placeholder).filter(|_| self.focus.is_none())
    }
}
