//! Command output as a terminal would leave it: colours kept, redrawn lines collapsed, every other code dropped.

use std::collections::VecDeque;

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};

/// How far up a progress display can move to redraw itself.
const REDRAWABLE_LINES: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    Indexed(u8),
    Rgb(u8, u8, u8),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pen {
    pub foreground: Option<Colour>,
    pub background: Option<Colour>,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub underlined: bool,
    pub reversed: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Output {
    /// Holds no control characters but tab and newline.
    pub text: String,
    /// Each pen is used from its offset in `text` up to the next one's.
    pub pens: Vec<(usize, Pen)>,
}

impl Output {
    pub fn parse(raw: &[u8]) -> Self {
        let mut screen = Screen { lines: [Self::default()].into(), ..Screen::default() };
        let mut parser = Parser::<DefaultCharAccumulator>::new();
        for line in raw.split_inclusive(|&byte| byte == b'\n') {
            let content = line.strip_suffix(b"\n").unwrap_or(line);
            let text = String::from_utf8_lossy(content);
            if is_plain(&text) {
                screen.write(&text);
            } else {
                text.bytes().for_each(|byte| parser.advance(&mut screen, byte));
                // A code that is never closed must not swallow the lines after it.
                parser = Parser::default();
            }
            if content.len() < line.len() {
                screen.line_feed();
            }
        }
        screen.finish()
    }

    fn push(&mut self, text: &str, pen: Pen) {
        self.use_pen(self.text.len(), pen);
        self.text.push_str(text);
    }

    fn use_pen(&mut self, offset: usize, pen: Pen) {
        if self.pens.last().map_or_else(Pen::default, |last| last.1) != pen {
            self.pens.push((offset, pen));
        }
    }

    fn append(&mut self, line: &Self) {
        let start = self.text.len();
        if line.pens.first().is_none_or(|first| first.0 > 0) {
            self.use_pen(start, Pen::default());
        }
        line.pens.iter().for_each(|&(offset, pen)| self.use_pen(start + offset, pen));
        self.text.push_str(&line.text);
    }

    fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.pens.truncate(self.pens.partition_point(|pen| pen.0 < length));
    }
}

/// Whether `text` is already what [`plain_output`] would make of it.
pub fn is_plain(text: &str) -> bool {
    // Without a branch, a block of fixed size compiles to vector code. C1 controls all start with 0xC2.
    let suspect = |byte: u8| (byte < b' ') & (byte != b'\n') & (byte != b'\t') | (byte == 0x7f) | (byte == 0xc2);
    let any_suspect = |bytes: &[u8]| bytes.iter().fold(false, |found, &byte| found | suspect(byte));
    let (blocks, rest) = text.as_bytes().as_chunks::<64>();
    !blocks.iter().any(|block| any_suspect(block)) && !any_suspect(rest)
        || !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t')
}

/// Progress bars collapsed, no escape codes, no control characters but tab and newline.
pub fn plain_output(output: &str) -> String {
    if is_plain(output) { output.to_owned() } else { Output::parse(output.as_bytes()).text }
}

#[derive(Default)]
struct Screen {
    settled: Output,
    lines: VecDeque<Output>,
    row: usize,
    /// The cursor is at the start of the line, so the next text replaces it.
    rewound: bool,
    pen: Pen,
}

impl Screen {
    fn write(&mut self, text: &str) {
        if !text.is_empty() {
            if std::mem::take(&mut self.rewound) {
                self.lines[self.row].truncate(0);
            }
            self.lines[self.row].push(text, self.pen);
        }
    }

    fn line_feed(&mut self) {
        self.rewound = true;
        if self.row + 1 < self.lines.len() {
            self.row += 1;
            return;
        }
        let mut next = Output::default();
        if self.lines.len() == REDRAWABLE_LINES {
            next = self.lines.pop_front().unwrap_or_default();
            self.settled.append(&next);
            self.settled.text.push('\n');
            next.truncate(0);
        }
        self.row = self.lines.len();
        self.lines.push_back(next);
    }

    fn finish(mut self) -> Output {
        for line in &self.lines {
            self.settled.append(line);
            self.settled.text.push('\n');
        }
        self.settled.text.pop();
        self.settled
    }

    fn select_graphics(&mut self, params: &Params) {
        let pen = &mut self.pen;
        let mut params = params.iter();
        while let Some(param) = params.next() {
            let indexed = |base: u16| Some(Colour::Indexed((param[0] - base) as u8));
            // Both `38;5;1` and `38:5:1` are in use.
            let mut extended = || match param {
                [_] => extended_colour(params.by_ref().map(|next| next[0])),
                [_, 2, _colour_space, r, g, b] => extended_colour([2, *r, *g, *b].into_iter()),
                _ => extended_colour(param[1..].iter().copied()),
            };
            match param[0] {
                0 => *pen = Pen::default(),
                1 => pen.bold = true,
                2 => pen.dim = true,
                22 => (pen.bold, pen.dim) = (false, false),
                code @ (3 | 23) => pen.italic = code == 3,
                code @ (4 | 24) => pen.underlined = code == 4 && param != [4, 0],
                code @ (7 | 27) => pen.reversed = code == 7,
                30..=37 => pen.foreground = indexed(30),
                90..=97 => pen.foreground = indexed(82),
                40..=47 => pen.background = indexed(40),
                100..=107 => pen.background = indexed(92),
                38 => pen.foreground = extended(),
                48 => pen.background = extended(),
                58 => _ = extended(),
                39 => pen.foreground = None,
                49 => pen.background = None,
                _ => {}
            }
        }
    }
}

fn extended_colour(values: impl Iterator<Item = u16>) -> Option<Colour> {
    let mut values = values.map(|value| value as u8);
    match values.next()? {
        5 => Some(Colour::Indexed(values.next()?)),
        2 => Some(Colour::Rgb(values.next()?, values.next()?, values.next()?)),
        _ => None,
    }
}

impl Perform for Screen {
    fn print(&mut self, character: char) {
        if !character.is_control() {
            self.write(character.encode_utf8(&mut [0; 4]));
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.write("\t"),
            b'\r' => self.rewound = true,
            b'\x08' if !self.rewound => {
                let line = &mut self.lines[self.row];
                line.truncate(line.text.char_indices().next_back().map_or(0, |last| last.0));
            }
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], ignore: bool, action: u8) {
        if ignore || !intermediates.is_empty() {
            return;
        }
        let first = params.iter().next().map_or(0, |param| usize::from(param[0]));
        match action {
            b'm' => self.select_graphics(params),
            b'A' | b'F' => (self.row, self.rewound) = (self.row.saturating_sub(first.max(1)), true),
            b'B' | b'E' => (self.row, self.rewound) = ((self.row + first.max(1)).min(self.lines.len() - 1), true),
            b'G' if first <= 1 => self.rewound = true,
            b'D' if first >= self.lines[self.row].text.len() => self.rewound = true,
            b'K' if first > 0 || self.rewound => self.lines[self.row].truncate(0),
            b'J' if first == 0 => self.lines.truncate(self.row + 1),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_that_a_terminal_would_keep_is_left() {
        let check = |raw: &str, plain: &str| assert_eq!(plain_output(raw), plain, "{raw:?}");
        check("one\r\ntwo\r\n", "one\ntwo\n");
        check(" 10%\r 50%\r100%\ndone", "100%\ndone");
        check("working\r", "working");
        check("a 1%\nb 1%\n\x1b[2A\x1b[2Ka 99%\n\x1b[2Kb 99%\n", "a 99%\nb 99%\n");
        check("wait |\x08/\x08-", "wait -");
        check("\x1b[31m红\x1b[0m\tx", "红\tx");
        check("\x1b]52;c;aGk=\x07a\x1b[2J\x1b[?1049hb\u{9b}\0", "ab");
        check("\x1b]0;never closed\nnext", "\nnext");
        check(&"x\r\n".repeat(250), &"x\n".repeat(250));
    }

    #[test]
    fn colours_are_kept_in_each_notation() {
        let output = Output::parse(b"a\x1b[91mb\n\x1b[38;5;200mc\x1b[38:2::1:2:3md\x1b[me");
        let colours: Vec<_> = output.pens.iter().map(|(offset, pen)| (*offset, pen.foreground)).collect();
        let indexed = |index| Some(Colour::Indexed(index));
        assert_eq!(colours, [(1, indexed(9)), (3, indexed(200)), (4, Some(Colour::Rgb(1, 2, 3))), (5, None)]);
    }
}
