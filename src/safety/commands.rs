//! Weighs what a command line may do against the sandbox, undo, the mode and the rules.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::analysis::{Analysis, Call, Finding, analyse};
use super::git::Git;
use super::rules::{AND, Subject, WITH_NETWORK};
use super::table::Level;
use super::{Decision, Policy, Verdict};
use crate::protocol::{Access, Mode, Risk, SandboxKind};
use crate::t;
use crate::workspace::checkpoint::Cover;

/// Each is a mount of its own.
const MAX_PROTECTED: usize = 200;
const NAMED_PATHS: usize = 3;

pub struct Case<'a> {
    policy: &'a Policy,
    found: Analysis,
    requested: Access,
    /// What it gets if it runs.
    access: Access,
    mode: Mode,
    sandbox: SandboxKind,
}

impl<'a> Case<'a> {
    pub fn new(policy: &'a Policy, script: &str, requested: Access, mode: Mode, sandbox: SandboxKind) -> Self {
        let mut found = analyse(script, policy.places());
        let allowed_read = |finding: &Finding| {
            let mut paths = found.reads.iter().filter(|(_, span)| *span == finding.span);
            finding.access != Access::Full && paths.all(|(path, _)| policy.allows(Subject::Read(path)).is_some())
        };
        found.findings.retain(|finding| !(finding.only_reads && allowed_read(finding)));
        let needed = found.findings.iter().map(|finding| finding.access).fold(requested, Access::max);
        let mut case = Self { policy, found, requested, access: needed, mode, sandbox };
        if !case.has_sandbox() {
            (case.requested, case.access) = (Access::Workspace, Access::Full);
        }
        case.distrust_repositories();
        case
    }

    fn has_sandbox(&self) -> bool {
        !matches!(self.sandbox, SandboxKind::Off | SandboxKind::Unavailable)
    }

    fn any_repository(&self, call: &Call, test: fn(&Git<'a>) -> bool) -> bool {
        let git = |folder: &Option<PathBuf>| Git::new(self.policy.places(), folder.as_ref()?);
        call.plain_words[0] == "git" && call.folders.iter().any(|folder| git(folder).is_none_or(|git| test(&git)))
    }

    fn may_run_hooks(&self, call: &Call) -> bool {
        let pushes = call.plain_words.get(1).is_some_and(|subcommand| subcommand == "push");
        self.any_repository(call, Git::may_run_programs)
            || (pushes && self.any_repository(call, Git::may_push_to_a_folder))
    }

    /// Unconfined, even `git status` runs the programs that a repository's configuration names.
    fn distrust_repositories(&mut self) {
        if self.access == Access::Workspace {
            return;
        }
        for (index, call) in self.found.calls.iter().enumerate() {
            let own = self.found.findings.iter().position(|finding| finding.call == Some(index));
            match own {
                // Hooks usually run the project's own scripts, which the model can write.
                Some(own) if self.has_sandbox() && self.may_run_hooks(call) => {
                    let finding = &mut self.found.findings[own];
                    (finding.call, finding.rule) = (None, None);
                    finding.reason = format!("{} {}", finding.reason, t!("safety.git_runs_programs")).trim().to_owned();
                }
                None if self.any_repository(call, Git::is_configured_to_run_programs) => {
                    self.found.findings.push(Finding {
                        level: Level::Contained,
                        reason: t!("safety.git_runs_programs").to_owned(),
                        span: call.span.clone(),
                        access: Access::Workspace,
                        only_reads: false,
                        call: None,
                        rule: None,
                    });
                }
                _ => {}
            }
        }
    }

    pub fn verdict(&self, cover: &dyn Fn() -> Cover) -> Verdict {
        let mut verdict = self.by_findings();
        if !verdict.read_only {
            verdict = match self.mode {
                Mode::Plan => verdict.denied(t!("safety.plan_mode")),
                Mode::Ask if verdict.decision == Decision::Allow => {
                    self.by_cover(verdict.asking(t!("safety.ask_mode")), cover)
                }
                Mode::Ask => self.by_cover(Verdict { rule: None, ..verdict }, cover),
                Mode::Normal => self.by_cover(verdict, cover),
            };
        }
        let calls = self.found.calls.iter().flat_map(|call| [&call.words, &call.plain_words]);
        let subjects: Vec<_> = (calls.map(|words| Subject::Command(words)))
            .chain(self.found.reads.iter().map(|(path, _)| Subject::Read(path)))
            .chain(self.found.writes.iter().map(|(path, _)| Subject::Write(path)))
            .collect();
        self.policy.restrict(verdict, &subjects)
    }

    fn by_findings(&self) -> Verdict {
        let findings = &self.found.findings;
        let read_only = findings.iter().all(|finding| finding.only_reads);
        let base = Verdict {
            access: self.access,
            read_only,
            has_consequences: self.found.calls.iter().any(|call| call.loses.is_some()),
            ..Verdict::allow(if read_only { t!("safety.only_reads") } else { t!("safety.contained") })
        };
        // The whole line shares one sandbox, so once that is opened every part needs consent.
        let confined = self.access == Access::Workspace;
        let open: Vec<_> = findings.iter().filter(|finding| finding.level >= Level::Confirm || !confined).collect();
        let worst =
            open.iter().min_by_key(|finding| Reverse((finding.level, finding.access, !finding.reason.is_empty())));
        let reason = match (worst, self.requested) {
            (Some(worst), _) if worst.level >= Level::Confirm => self.reasons(worst),
            (_, Access::Full) => t!("safety.wants_full").to_owned(),
            (_, Access::Network) => t!("safety.wants_network").to_owned(),
            (Some(worst), _) if !worst.reason.is_empty() => worst.reason.clone(),
            (Some(_), _) => t!("safety.no_sandbox").to_owned(),
            (None, _) => return base,
        };
        let asking = Verdict { risky_part: worst.map(|worst| worst.span.clone()), ..base.clone().asking(reason) };
        if worst.is_some_and(|worst| worst.level == Level::Dangerous) {
            return Verdict { risk: Risk::Dangerous, ..asking };
        }
        // Full access is only ever saved for a program that needs it by its nature.
        let lent_full_access = |finding: &&Finding| self.access == Access::Full && finding.access != Access::Full;
        let lets_local_code_out = || {
            open.iter().any(lent_full_access)
                || (self.access == Access::Full && self.policy.places().programs.has_stand_ins())
        };
        if open.is_empty() || (self.has_sandbox() && lets_local_code_out()) {
            return asking;
        }
        let saved = self.policy.saved_rules().unwrap_or_default();
        let (granted, missing): (Vec<_>, Vec<_>) =
            open.iter().map(|finding| (finding, self.granting_rule(finding, &saved))).partition(|(_, r)| r.is_some());
        if missing.is_empty() {
            let rule = granted.into_iter().find_map(|(_, rule)| rule).unwrap_or_default();
            return Verdict { reason: t!("safety.allow_rule", rule = rule), ..base };
        }
        let rules: Option<Vec<_>> = missing.iter().map(|(finding, _)| self.rule_to_save(finding)).collect();
        Verdict { rule: rules.map(|rules| distinct(rules).join(AND)), ..asking }
    }

    /// The worst reason first, then the others that the user would want to know of.
    fn reasons(&self, worst: &Finding) -> String {
        let others = self.found.findings.iter().filter(|finding| finding.level >= Level::Confirm);
        let reasons = distinct([worst].into_iter().chain(others).map(|finding| finding.reason.as_str()).take(50));
        reasons[..reasons.len().min(3)].join(" ")
    }

    fn borrows_network(&self, finding: &Finding) -> bool {
        self.access == Access::Network && finding.access == Access::Workspace
    }

    fn rule_to_save(&self, finding: &Finding) -> Option<String> {
        let suffix = if self.borrows_network(finding) { WITH_NETWORK } else { "" };
        Some(format!("{}{suffix}", finding.rule.as_ref()?))
    }

    fn granting_rule(&self, finding: &Finding, saved: &[String]) -> Option<String> {
        let call = &self.found.calls[finding.call?];
        let configured = self.policy.allow_list().iter().find(|pattern| {
            let command = pattern.strip_suffix(WITH_NETWORK).or((!self.borrows_network(finding)).then_some(pattern));
            command.is_some_and(|command| Subject::Command(&call.words).fits(command, self.policy.places()))
        });
        self.rule_to_save(finding).filter(|rule| saved.contains(rule)).or(configured.cloned())
    }

    /// What undo cannot restore is either held read-only or named to the user.
    fn by_cover(&self, verdict: Verdict, cover: &dyn Fn() -> Cover) -> Verdict {
        // Git, docker and the like are asked about for what they do beyond undo's reach anyway.
        if self.found.findings.iter().all(|finding| finding.access == Access::Full) {
            return verdict;
        }
        let warning = match cover() {
            Cover::Nothing(why) => t!("safety.no_checkpoint", why = why),
            Cover::AllBut(uncovered) if uncovered.is_empty() => return verdict,
            Cover::AllBut(uncovered) => {
                let can_hold = matches!(self.sandbox, SandboxKind::Bubblewrap | SandboxKind::Seatbelt)
                    && self.access != Access::Full
                    && uncovered.len() <= MAX_PROTECTED;
                let (exposed, protected): (Vec<_>, _) =
                    uncovered.into_iter().partition(|path| !can_hold || self.is_aimed_at(path));
                if exposed.is_empty() {
                    return Verdict { protected, ..verdict };
                }
                let mut names: Vec<_> =
                    exposed.iter().take(NAMED_PATHS).map(|p| self.policy.places().show(p)).collect();
                names.extend((exposed.len() > NAMED_PATHS).then(|| "…".to_owned()));
                return warn(Verdict { protected, ..verdict }, t!("safety.uncovered", paths = names.join(", ")));
            }
        };
        warn(verdict, warning)
    }

    fn is_aimed_at(&self, path: &Path) -> bool {
        let mut deletes = self.found.calls.iter().filter(|call| call.loses.is_some());
        let sweeps =
            |call: &Call| call.targets.is_empty() || call.targets.iter().any(|target| path.starts_with(target));
        deletes.any(sweeps) || self.found.writes.iter().any(|(target, _)| target.starts_with(path))
    }
}

fn warn(verdict: Verdict, warning: String) -> Verdict {
    let reason = if verdict.decision == Decision::Allow { warning } else { format!("{} {warning}", verdict.reason) };
    verdict.asking(reason)
}

fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
