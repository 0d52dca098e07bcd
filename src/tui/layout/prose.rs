//! Markdown outside fenced code: headings, lists, quotes, links and tables.

use std::mem::take;
use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;

use super::code::block_rows;
use super::table::Table;
use super::{Breaks, Row, Run, emphasis, row_width, text_width, wrap};
use crate::tui::theme::Ink;

const BULLETS: [&str; 2] = ["• ", "◦ "];

pub fn rows(source: &str, range: Range<usize>, width: usize) -> Vec<Row> {
    let original = &source[range.clone()];
    let parsed = emphasis::loosen(original);
    let mut writer = Writer { original, parsed: &parsed, origin: range.start, width, ..Writer::default() };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for (event, range) in Parser::new_ext(&parsed, options).into_offset_iter() {
        writer.event(event, range);
    }
    writer.end_line();
    writer.rows
}

/// What a quote or a list item puts before its rows.
struct Margin {
    first: Option<Run>,
    rest: Run,
}

#[derive(Default)]
struct Writer<'a> {
    original: &'a str,
    parsed: &'a str,
    origin: usize,
    width: usize,
    rows: Vec<Row>,
    line: Row,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// Each open link's target, and where its text starts in the line.
    links: Vec<(String, usize)>,
    table: Option<Table>,
    in_code: bool,
    gap_due: bool,
}

impl Writer<'_> {
    fn event(&mut self, event: Event, range: Range<usize>) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag, range),
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => self.line_break(),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text, range, self.style()),
            Event::Code(text) => self.text(&text, range, self.style().patch(Ink::Literal)),
            // Models mean their line breaks, and joining lines of Chinese would put spaces into it.
            Event::SoftBreak | Event::HardBreak => self.line_break(),
            Event::Rule => {
                self.start_block();
                self.emit(vec![vec![Run::new("─".repeat(self.room()), Ink::Border)]]);
                self.gap_due = true;
            }
            Event::TaskListMarker(true) => self.line.push(Run::new("[✓] ", Ink::Success)),
            Event::TaskListMarker(false) => self.line.push(Run::new("[ ] ", Ink::Muted)),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let mut style = self.style();
        if !matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. } | Tag::Image { .. }) {
            self.start_block();
        }
        match tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => style = style.patch(Ink::Title).underlined(),
            Tag::Heading { level: HeadingLevel::H2, .. } => style = style.patch(Ink::Title),
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => style = style.bold(),
            Tag::Emphasis => style = style.italic(),
            Tag::Strikethrough => style = style.crossed_out(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), self.line.len()));
                style = style.patch(Ink::Link);
            }
            Tag::BlockQuote(_) => {
                self.margins.push(Margin { first: None, rest: Run::new("▎ ", Ink::Muted) });
                style = style.patch(Ink::Muted);
            }
            Tag::CodeBlock(_) => self.in_code = true,
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let bullet = BULLETS[(self.lists.len() + 1) % BULLETS.len()];
                let marker = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => bullet.into(),
                };
                let rest = Run::blank(text_width(&marker));
                self.margins.push(Margin { first: Some(Run::new(marker, Ink::Accent)), rest });
            }
            Tag::Table(alignments) => self.table = Some(Table { alignments, rows: Vec::new() }),
            _ => {}
        }
        self.styles.push(style);
    }

    fn end(&mut self, tag: TagEnd, range: Range<usize>) {
        self.styles.pop();
        match (tag, &mut self.table) {
            (TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough, _) => {}
            (TagEnd::Link | TagEnd::Image, _) => self.show_target(range),
            (TagEnd::TableCell, Some(table)) => table.push_cell(take(&mut self.line)),
            (TagEnd::TableHead | TagEnd::TableRow, _) => {}
            (TagEnd::Item | TagEnd::BlockQuote(_), _) => {
                if !self.line.is_empty() || self.margins.last().is_some_and(|margin| margin.first.is_some()) {
                    self.line_break();
                }
                self.margins.pop();
            }
            (TagEnd::List(_), _) => {
                self.lists.pop();
                self.gap_due |= self.lists.is_empty();
            }
            _ => {
                self.end_line();
                if let Some(table) = self.table.take() {
                    self.emit(table.layout(self.room()));
                }
                (self.in_code, self.gap_due) = (false, true);
            }
        }
    }

    /// A link's words may say anything, so its target is always shown.
    fn show_target(&mut self, range: Range<usize>) {
        let Some((target, start)) = self.links.pop() else { return };
        let words: String = self.line.iter().skip(start).map(|run| &*run.text).collect();
        if words != target && !target.is_empty() {
            self.line.push(Run::new(" (", Ink::Muted));
            self.text(&target, range, Ink::Muted.into());
            self.line.push(Run::new(")", Ink::Muted));
        }
    }

    fn text(&mut self, text: &str, range: Range<usize>, style: Style) {
        let source = |bytes: Range<usize>| Some(self.origin + bytes.start..self.origin + bytes.end);
        let run = match self.parsed[range.clone()].rfind(text) {
            Some(at) => {
                let bytes = range.start + at..range.start + at + text.len();
                Run { text: self.original[bytes.clone()].into(), style, source: source(bytes) }
            }
            // The parser changed the text, so it may hold stand-ins that only the original can replace.
            None if self.parsed[range.clone()] != self.original[range.clone()] => {
                Run { text: self.original[range.clone()].trim_matches('`').into(), style, source: source(range) }
            }
            None => Run { text: text.into(), style, source: source(range) },
        };
        let mut start = 0;
        for line in run.text.split_inclusive('\n') {
            self.line.push(run.slice(start..start + line.trim_end_matches('\n').len()));
            start += line.len();
            if line.ends_with('\n') {
                self.line_break();
            }
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn start_block(&mut self) {
        self.end_line();
        if take(&mut self.gap_due) {
            self.rows.push(self.shown_margins().map(|margin| margin.rest.clone()).collect());
        }
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            self.line_break();
        }
    }

    fn line_break(&mut self) {
        if self.table.is_some() {
            return self.line.push(Run::blank(1));
        }
        let line = take(&mut self.line);
        self.emit(if self.in_code { block_rows(&line, self.room()) } else { wrap(&line, self.room(), Breaks::Words) });
    }

    /// However deep the nesting, half of the width is left for text.
    fn shown_margins(&self) -> impl Iterator<Item = &Margin> {
        let mut used = 0;
        self.margins.iter().take_while(move |margin| (used += text_width(&margin.rest.text), used <= self.width / 2).1)
    }

    fn room(&self) -> usize {
        self.width - self.shown_margins().map(|margin| row_width(std::slice::from_ref(&margin.rest))).sum::<usize>()
    }

    fn emit(&mut self, rows: Vec<Row>) {
        let shown = self.shown_margins().count();
        for row in rows {
            let margins = self.margins[..shown].iter_mut();
            let margins = margins.map(|margin| margin.first.take().unwrap_or_else(|| margin.rest.clone()));
            self.rows.push(margins.chain(row).collect());
        }
    }
}
