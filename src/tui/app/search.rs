//! Search through the transcript and all tool output, folded or not, or through the pager while it is open.

use std::path::PathBuf;
use std::sync::mpsc;

use crossterm::event::KeyEvent;
use regex::{Regex, RegexBuilder};

use super::{App, Side};
use crate::protocol::CallId;
use crate::t;
use crate::tui::compose::Field;
use crate::tui::keys::{self, Action, Scope};
use crate::tui::pane::{Point, Role, Section};
use crate::tui::work::{Done, Purpose, Reporter, read_spool};

/// In each pane and in each long output.
const MAX_MATCHES: usize = 10_000;

type SpoolJob = (String, Regex, Vec<(CallId, PathBuf)>);

pub struct Search {
    pub field: Field,
    query: String,
    pattern: Option<Regex>,
    /// In the conversation the newest come first, and in the pager the topmost.
    matches: Vec<(Side, Point)>,
    current: usize,
    spool_searcher: Option<mpsc::Sender<SpoolJob>>,
    /// The item that was unfolded to show the current match.
    unfolded: Option<(Side, usize)>,
}

impl Search {
    pub fn marks(&self, side: Side) -> Option<(&Regex, Option<Point>)> {
        Some((self.pattern.as_ref()?, self.current().filter(|found| found.0 == side).map(|found| found.1)))
    }

    pub fn current(&self) -> Option<(Side, Point)> {
        self.matches.get(self.current).copied()
    }

    pub fn tally(&self) -> String {
        match self.matches.len() {
            0 if self.query.is_empty() => String::new(),
            0 => t!("screen.no_match").into(),
            count => format!("{}/{count}{}", self.current + 1, if count >= MAX_MATCHES { "+" } else { "" }),
        }
    }
}

impl App {
    pub(super) fn open_search(&mut self) {
        self.search.get_or_insert_with(|| Search {
            field: Field::one_line(),
            query: String::new(),
            pattern: None,
            matches: Vec::new(),
            current: 0,
            spool_searcher: None,
            unfolded: None,
        });
    }

    /// The view stays at the match.
    pub(super) fn close_search(&mut self) {
        if let Some((side, point)) = self.search.take().and_then(|search| search.current())
            && side != Side::Pager
            && self.pager.is_none()
            && point.item < self.pane(side).items().len()
        {
            self.set_focus(None);
            self.pane(side).selected = Some(point.item);
            self.focus = Some(side);
        }
    }

    /// False when the search has no use for the key.
    pub(super) fn search_key(&mut self, key: &KeyEvent) -> bool {
        let Some(search) = &mut self.search else { return false };
        // Up and Down mean up and down the screen, whichever way the matches are numbered.
        let down = if self.pager.is_some() { 1 } else { -1 };
        match keys::action(key, &[Scope::List, Scope::Field, Scope::Anywhere]) {
            _ if keys::typed(key).is_some() => search.field.insert(&String::from_iter(keys::typed(key))),
            Some(Action::Edit(edit)) => search.field.edit(edit),
            Some(Action::Confirm | Action::Search) => self.step_match(1),
            Some(Action::Down) => self.step_match(down),
            Some(Action::Up) => self.step_match(-down),
            Some(Action::Escape) => self.close_search(),
            _ => return false,
        }
        self.run_search();
        true
    }

    pub(super) fn run_search(&mut self) {
        let Some(search) = self.search.as_mut().filter(|search| search.field.text() != search.query) else { return };
        search.query = search.field.text();
        let ignore_case = !search.query.contains(char::is_uppercase);
        let pattern = RegexBuilder::new(&regex::escape(&search.query)).case_insensitive(ignore_case).build();
        (search.pattern, search.current) = (pattern.ok().filter(|_| !search.query.is_empty()), 0);
        search.matches.clear();
        let Some(pattern) = &search.pattern else { return };

        let panes = match &self.pager {
            Some((_, pager)) => vec![(Side::Pager, pager)],
            None => vec![(Side::Chat, &self.chat.pane), (Side::Tools, &self.calls.pane)],
        };
        for (side, pane) in panes {
            let mut found = Vec::new();
            for (index, item) in pane.items().iter().enumerate().rev() {
                let sections: &[_] = match item.role {
                    Role::TurnEnd => &[],
                    Role::Call(_) if side == Side::Chat => &[],
                    Role::Call(call) if self.calls.spools.contains_key(&call) => &[Section::Title, Section::Foot],
                    Role::Call(_) => &[Section::Title, Section::Body, Section::Foot],
                    _ => &[Section::Body, Section::Foot],
                };
                for &section in sections {
                    let offsets = pattern.find_iter(item.text(section)).take(MAX_MATCHES - found.len());
                    found.extend(offsets.map(|at| (side, Point { item: index, section, offset: at.start() })));
                }
            }
            found.sort_unstable_by(|a, b| if side == Side::Pager { a.cmp(b) } else { b.cmp(a) });
            search.matches.extend(found);
        }
        if self.pager.is_none() && !self.calls.spools.is_empty() {
            let mut spools: Vec<_> = self.calls.spools.clone().into_iter().collect();
            spools.sort_unstable_by(|a, b| b.cmp(a));
            let searcher = search.spool_searcher.get_or_insert_with(|| start_spool_searcher(self.reporter.clone()));
            let _ = searcher.send((search.query.clone(), pattern.clone(), spools));
        }
        self.step_match(0);
    }

    pub(super) fn found_in_spool(&mut self, query: &str, call: CallId, offsets: Vec<usize>) {
        let Some(search) = self.search.as_mut().filter(|search| search.query == query) else { return };
        let Some(item) = self.calls.pane.find(Role::Call(call)) else { return };
        let first = search.matches.is_empty();
        let found = |offset| (Side::Tools, Point { item, section: Section::Body, offset });
        // The same query may have been typed, changed and typed again.
        if offsets.first().is_some_and(|&offset| !search.matches.contains(&found(offset))) {
            search.matches.extend(offsets.into_iter().rev().map(found));
        }
        if first {
            self.step_match(0);
        }
    }

    pub(super) fn step_match(&mut self, by: isize) {
        let Some(search) = self.search.as_mut().filter(|search| !search.matches.is_empty()) else { return };
        search.current = (search.current as isize + by).rem_euclid(search.matches.len() as isize) as usize;
        let (side, point) = search.matches[search.current];
        if let Some((side, index)) = search.unfolded.take()
            && index < self.pane(side).items().len()
        {
            self.pane(side).edit(index).expanded = false;
        }
        let Some(role) = self.pane(side).items().get(point.item).map(|item| item.role) else { return };
        if point.section == Section::Body && !self.calls.is_whole(role) {
            return self.with_whole_of(side, point.item, Purpose::ShowMatch);
        }
        let pane = self.pane(side);
        pane.reveal(point);
        if point.section != Section::Title && !std::mem::replace(&mut pane.edit(point.item).expanded, true) {
            self.search.iter_mut().for_each(|search| search.unfolded = Some((side, point.item)));
        }
    }
}

/// A newer query cuts the work on an older one short.
fn start_spool_searcher(reporter: Reporter) -> mpsc::Sender<SpoolJob> {
    let (sender, jobs) = mpsc::channel::<SpoolJob>();
    std::thread::spawn(move || {
        let mut next = None;
        while let Some(job) = next.take().or_else(|| jobs.recv().ok()) {
            let (query, pattern, spools) = jobs.try_iter().last().unwrap_or(job);
            for (call, path) in spools {
                let text = read_spool(&path).unwrap_or_default().text;
                let offsets = pattern.find_iter(&text).take(MAX_MATCHES).map(|found| found.start()).collect();
                reporter.report(Done::Found { query: query.clone(), call, offsets });
                match jobs.try_recv() {
                    Ok(newer) => next = Some(newer),
                    Err(mpsc::TryRecvError::Empty) => continue,
                    Err(mpsc::TryRecvError::Disconnected) => {}
                }
                break;
            }
        }
    });
    sender
}
