//! Moving through the panes: selecting, folding, paging and copying.

use std::io;
use std::time::Instant;

use super::{App, Asker, Layer, Request, Side};
use crate::protocol::{CallId, Choice, Level};
use crate::t;
use crate::text::Output;
use crate::tui::dialog::Question;
use crate::tui::keys::{self, Action, Landmark};
use crate::tui::layout::{Body, Format, one_line};
use crate::tui::pane::{Item, Pane, Point, Preview, Role, Section};
use crate::tui::theme::Ink;
use crate::tui::work::{Done, Purpose, read_spool};

impl App {
    pub(super) fn browse(&mut self, action: Action, now: Instant) {
        let side = self.active_side();
        let pane = self.pane(side);
        match action {
            Action::Page(pages) => pane.scroll(pages * pane.page()),
            Action::Scroll(rows) => pane.scroll(rows),
            Action::Start => pane.scroll_to_start(),
            Action::End => pane.scroll_to_end(),
            Action::Up if side == Side::Pager => pane.scroll(-1),
            Action::Down | Action::Open if side == Side::Pager => pane.scroll(1),
            Action::Expand if side == Side::Pager => pane.scroll(pane.page()),
            Action::Up | Action::Down => {
                self.select_next(side, action == Action::Down, |item| item.role != Role::TurnEnd)
            }
            Action::Jump(..) if side == Side::Pager => {}
            Action::Jump(Landmark::Failure, forwards) => self.select_next(side, forwards, |item| item.failed),
            Action::Jump(landmark, forwards) => {
                let role = if landmark == Landmark::Prompt { Role::Prompt } else { Role::Summary };
                self.focus = self.focus.and(Some(Side::Chat));
                self.select_next(Side::Chat, forwards, |item| item.role == role);
            }
            Action::Expand => self.expand(),
            Action::Open => self.with_whole(side, Purpose::Page),
            Action::Copy => self.with_whole(side, Purpose::Copy),
            Action::CopyCode => self.copy_code(side, now),
            Action::Close if side == Side::Pager => self.close_pager(),
            Action::Close => self.set_focus(None),
            _ => {}
        }
    }

    pub(super) fn set_focus(&mut self, focus: Option<Side>) {
        self.focus = focus;
        match focus {
            None => (self.chat.pane.selected, self.calls.pane.selected) = (None, None),
            Some(Side::Pager) => {}
            Some(side) => {
                let pane = self.pane(side);
                pane.selected = pane.selected.or(pane.neighbour(false, |item| item.role != Role::TurnEnd));
            }
        }
    }

    fn select_next(&mut self, side: Side, forwards: bool, suits: impl Fn(&Item) -> bool) {
        if let Some(index) = self.pane(side).neighbour(forwards, suits) {
            self.select(side, index);
        }
    }

    /// A call is selected in both panes. A delegate's call has the place of its delegate in the transcript.
    pub(super) fn select(&mut self, side: Side, index: usize) {
        let pane = self.pane(side);
        pane.select(index);
        let outermost = pane.items()[..=index].iter().rfind(|item| item.depth == 0).map(|item| item.role);
        let other = self.pane(if side == Side::Chat { Side::Tools } else { Side::Chat });
        match outermost.filter(|role| matches!(role, Role::Call(_))).and_then(|role| other.find(role)) {
            Some(twin) => other.select(twin),
            None => other.selected = None,
        }
    }

    /// The selected item, or else the last reply. For a call, its item in the tool log.
    fn subject(&mut self, side: Side) -> Option<(Side, usize)> {
        let pane = self.pane(side);
        let index =
            if side == Side::Pager { pane.items().len() - 1 } else { pane.selected.or(pane.find(Role::Reply))? };
        match pane.items().get(index)?.role {
            role @ Role::Call(_) => Some((Side::Tools, self.calls.pane.find(role)?)),
            _ => Some((side, index)),
        }
    }

    fn expand(&mut self) {
        if self.focus.is_none() && self.draft.has_folds() {
            return self.page(t!("screen.draft").into(), Body::output(self.draft.text()));
        }
        let side = self.active_side();
        let folds = |item: &Item| matches!(item.role, Role::Call(_) | Role::Reasoning | Role::Summary);
        let subject = match self.pane(side).selected {
            Some(_) => self.subject(side),
            None => self.chat.pane.items().iter().rposition(folds).and_then(|index| {
                match self.chat.pane.items()[index].role {
                    Role::Call(_) => Some((Side::Tools, self.calls.pane.items().len().checked_sub(1)?)),
                    _ => Some((Side::Chat, index)),
                }
            }),
        };
        match subject {
            Some((Side::Tools, index)) if self.areas.tools.is_empty() => {
                self.with_whole_of(Side::Tools, index, Purpose::Page)
            }
            Some((side, index)) => self.toggle(side, index),
            None => {}
        }
    }

    pub(super) fn toggle(&mut self, side: Side, index: usize) {
        let pane = self.pane(side);
        let item = pane.edit(index);
        if item.preview != Preview::All {
            item.expanded ^= true;
            pane.reveal(Point { item: index, section: Section::Title, offset: 0 });
        }
    }

    fn with_whole(&mut self, side: Side, purpose: Purpose) {
        if let Some((side, index)) = self.subject(side) {
            self.with_whole_of(side, index, purpose);
        }
    }

    pub(super) fn with_whole_of(&mut self, side: Side, index: usize, purpose: Purpose) {
        if let Role::Call(call) = self.pane(side).items()[index].role
            && let Some(path) = self.calls.spools.get(&call).cloned()
        {
            let reporter = self.reporter.clone();
            std::thread::spawn(move || reporter.report(Done::Read { call, purpose, output: read_spool(&path) }));
        } else {
            let body = self.pane(side).items()[index].body.clone();
            self.use_whole(side, index, purpose, body);
        }
    }

    pub(super) fn spool_read(&mut self, call: CallId, purpose: Purpose, output: io::Result<Output>, now: Instant) {
        let Some(index) = self.calls.pane.find(Role::Call(call)) else { return };
        let body = output.map(Body::from).unwrap_or_else(|error| {
            self.toast(Level::Warning, t!("screen.spool_unreadable", error = error), now);
            self.calls.pane.items()[index].body.clone()
        });
        self.use_whole(Side::Tools, index, purpose, body);
    }

    fn use_whole(&mut self, side: Side, index: usize, purpose: Purpose, body: Body) {
        match purpose {
            Purpose::Copy => self.requests.push_back(Request::Copy(body.text().into())),
            Purpose::ShowMatch => {
                self.calls.make_whole(index, body);
                self.step_match(0);
            }
            Purpose::Page => {
                let item = &self.pane(side).items()[index];
                let (title, foot) = (item.text(Section::Title).to_owned(), item.foot.clone());
                // The border has room for one line only.
                let cut = title.len() > 60 || title.contains('\n');
                let whole_title = cut.then(|| Item::of(Body::words(title.clone(), Ink::Strong)));
                let items = [Item { foot, gap_before: cut, ..Item::of(body) }];
                self.open_pager(title, whole_title.into_iter().chain(items).collect());
            }
        }
    }

    fn copy_code(&mut self, side: Side, now: Instant) {
        let subject = self.subject(side);
        let blocks = subject.map(|(side, index)| self.pane(side).edit(index).body.code_blocks()).unwrap_or_default();
        let choices = blocks
            .iter()
            .map(|(language, code)| Choice::new(one_line(code.lines().next().unwrap_or_default()), language))
            .collect();
        let mut texts: Vec<_> = blocks.into_iter().map(|(_, code)| code.trim_end_matches('\n').to_owned()).collect();
        match texts.len() {
            0 => self.toast(Level::Info, t!("screen.no_code"), now),
            1 => self.requests.extend(texts.pop().map(Request::Copy)),
            _ => {
                let question = Question::pick(t!("screen.which_code").into(), String::new(), choices, 0);
                self.layers.push_back(Layer::Question(Asker::Code(texts), Box::new(question)));
            }
        }
    }

    pub(super) fn show_help(&mut self) {
        self.page(t!("screen.keys").into(), Body::new(keys::help(), Format::Markdown));
    }

    pub(super) fn page(&mut self, title: String, body: Body) {
        self.open_pager(title, vec![Item::of(body)]);
    }

    fn open_pager(&mut self, title: String, items: Vec<Item>) {
        self.close_search();
        self.pager = Some((one_line(&title), Pane::from_top(items, &self.highlighter)));
        self.before_pager = self.focus.replace(Side::Pager).filter(|&side| side != Side::Pager);
    }

    pub(super) fn close_pager(&mut self) {
        if self.pager.take().is_some() {
            self.close_search();
            self.focus = self.focus.and(self.before_pager);
        }
    }
}
