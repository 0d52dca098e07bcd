//! The one gate that every call passes.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::commands::Case;
use super::places::{Place, Places};
use super::rules::{AND, SavedRules, Subject};
use super::{Decision, Verdict};
use crate::config::Settings;
use crate::protocol::{Effect, Mode, SandboxKind};
use crate::t;
use crate::workspace::checkpoint::Cover;
use crate::workspace::secrets::is_secret_file;

pub struct Policy {
    settings: Settings,
    readable: Vec<PathBuf>,
    places: OnceLock<Places>,
    saved: SavedRules,
}

impl Policy {
    /// `readable`: further folders that may be read without asking, such as skills and saved output. Does no I/O.
    pub fn new(settings: &Settings, readable: Vec<PathBuf>) -> Self {
        let saved = SavedRules { folder: settings.project_dir() };
        Self { settings: settings.clone(), readable, places: OnceLock::new(), saved }
    }

    /// `cover` is called only when the verdict depends on what undo could restore. May block briefly.
    pub fn judge(&self, effect: &Effect, mode: Mode, sandbox: SandboxKind, cover: &dyn Fn() -> Cover) -> Verdict {
        match effect {
            Effect::Internal => Verdict { read_only: true, ..Verdict::allow(t!("safety.internal")) },
            Effect::Read(path) => self.restrict(self.read(path), &[Subject::Read(path)]),
            Effect::Write(path) => self.restrict(self.write(path, mode, cover), &[Subject::Write(path)]),
            Effect::Command { script, access } => Case::new(self, script, *access, mode, sandbox).verdict(cover),
            Effect::Fetch { host } => {
                let verdict = self.named(&format!("fetch:{}", host.to_lowercase()), t!("safety.fetches", host = host));
                Verdict { read_only: true, ..verdict }
            }
            Effect::External { server, tool } => {
                let reason = t!("safety.external", server = server, tool = tool);
                let verdict = self.named(&format!("mcp:{server}/{tool}"), reason);
                match (mode, verdict.decision) {
                    (Mode::Plan, _) => verdict.denied(t!("safety.plan_mode")),
                    (Mode::Ask, Decision::Allow) => verdict.asking(t!("safety.ask_mode")),
                    (Mode::Ask, _) => Verdict { rule: None, ..verdict },
                    (Mode::Normal, _) => verdict,
                }
            }
        }
    }

    pub fn saved_rules(&self) -> anyhow::Result<Vec<String>> {
        self.saved.load()
    }

    /// `rule` is a [`Verdict::rule`].
    pub fn save_rule(&self, rule: &str) -> anyhow::Result<()> {
        // A server chooses the names of its tools, so they must not be able to spell further rules.
        let rules: Vec<_> = if rule.starts_with("mcp:") { vec![rule] } else { rule.split(AND).collect() };
        self.saved.change(|saved| saved.extend(rules.into_iter().map(str::to_owned)))
    }

    pub fn remove_rule(&self, rule: &str) -> anyhow::Result<()> {
        self.saved.change(|saved| saved.retain(|other| other != rule))
    }

    pub(super) fn places(&self) -> &Places {
        self.places.get_or_init(|| Places::new(&self.settings, &self.readable))
    }

    pub(super) fn allow_list(&self) -> &[String] {
        &self.settings.permissions.allow
    }

    pub(super) fn allows(&self, subject: Subject) -> Option<&String> {
        self.allow_list().iter().find(|pattern| subject.fits(pattern, self.places()))
    }

    /// Applies the ask and deny lists, which win over all else.
    pub(super) fn restrict(&self, verdict: Verdict, subjects: &[Subject]) -> Verdict {
        let fits = |pattern: &&String| subjects.iter().any(|subject| subject.fits(pattern, self.places()));
        let lists = &self.settings.permissions;
        match (lists.deny.iter().find(fits), lists.ask.iter().find(fits), verdict.decision) {
            (Some(rule), _, _) => verdict.denied(t!("safety.deny_rule", rule = rule)),
            (_, Some(rule), Decision::Allow) => verdict.asking(t!("safety.ask_rule", rule = rule)),
            (_, Some(_), _) => Verdict { rule: None, ..verdict },
            _ => verdict,
        }
    }

    fn read(&self, path: &Path) -> Verdict {
        let allowed = |reason| Verdict { read_only: true, ..Verdict::allow(reason) };
        let (verdict, shown) = (allowed(t!("safety.only_reads").to_owned()), self.places().show(path));
        if let Some(rule) = self.allows(Subject::Read(path)) {
            return allowed(t!("safety.allow_rule", rule = rule));
        }
        match self.places().of(path) {
            _ if is_secret_file(path) && !path.is_dir() => verdict.asking(t!("safety.reads_secret", path = shown)),
            Place::Workspace | Place::Control | Place::Readable => verdict,
            _ => verdict.asking(t!("safety.reads_outside", path = shown)),
        }
    }

    fn write(&self, path: &Path, mode: Mode, cover: &dyn Fn() -> Cover) -> Verdict {
        let (verdict, shown) = (Verdict::allow(t!("safety.edit")), self.places().show(path));
        let verdict = match (self.places().of(path), self.allows(Subject::Write(path))) {
            _ if mode == Mode::Plan => return verdict.denied(t!("safety.plan_mode")),
            (Place::Control, _) => return verdict.asking(t!("safety.writes_control", path = shown)),
            (_, Some(rule)) => Verdict::allow(t!("safety.allow_rule", rule = rule)),
            (Place::Workspace, _) if is_secret_file(path) && path.exists() => {
                return verdict.asking(t!("safety.writes_secret", path = shown));
            }
            (Place::Workspace, _) => verdict,
            _ => return verdict.asking(t!("safety.writes_outside", path = shown)),
        };
        match cover() {
            Cover::Nothing(why) => verdict.asking(t!("safety.no_checkpoint", why = why)),
            Cover::AllBut(uncovered) if uncovered.iter().any(|uncovered| path.starts_with(uncovered)) => {
                verdict.asking(t!("safety.uncovered", paths = shown))
            }
            Cover::AllBut(_) if mode == Mode::Ask => verdict.asking(t!("safety.ask_mode")),
            Cover::AllBut(_) => verdict,
        }
    }

    fn named(&self, name: &str, reason: String) -> Verdict {
        let saved = self.saved.load().unwrap_or_default();
        let verdict = match saved.iter().find(|rule| *rule == name).or(self.allows(Subject::Named(name))) {
            Some(rule) => Verdict::allow(t!("safety.allow_rule", rule = rule)),
            None => Verdict { rule: Some(name.to_owned()), ..Verdict::allow("").asking(reason) },
        };
        self.restrict(verdict, &[Subject::Named(name)])
    }
}
