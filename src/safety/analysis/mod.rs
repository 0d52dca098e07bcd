//! Walks a parsed command line and lists all that it may do. It runs nothing.

mod arguments;
mod files;
mod programs;
mod wrappers;

use std::path::PathBuf;

pub use arguments::Arguments;

use super::places::Places;
use super::shell::{self, Command, Span, Statement};
use super::table::{Level, Loss, TABLE};
use crate::protocol::Access;
use crate::t;

/// Shells and wrappers inside one another.
const MAX_NESTING: usize = 16;
const MAX_FOLDERS: usize = 8;

#[derive(Default)]
pub struct Analysis {
    pub findings: Vec<Finding>,
    pub calls: Vec<Call>,
    pub reads: Vec<(PathBuf, Span)>,
    pub writes: Vec<(PathBuf, Span)>,
}

/// One reason why a command line is more than a plain read of the workspace.
pub struct Finding {
    pub level: Level,
    pub reason: String,
    pub span: Span,
    pub access: Access,
    /// It asks only because of what it reads.
    pub only_reads: bool,
    /// The call that a rule would have to allow. Without one, no rule covers the finding.
    pub call: Option<usize>,
    pub rule: Option<String>,
}

/// One program that would run.
pub struct Call {
    /// The program's name and its arguments.
    pub words: Vec<String>,
    /// The same without options, so that a rule for `git push` also sees `git -C x push`.
    pub plain_words: Vec<String>,
    pub span: Span,
    pub folders: Folders,
    pub arguments: Arguments,
    pub loses: Option<Loss>,
    /// The paths among its arguments that it changes.
    pub targets: Vec<PathBuf>,
}

/// Where the shell may be, as `cd` spells it. `None` is a folder that we cannot tell.
pub type Folders = Vec<Option<PathBuf>>;

pub fn analyse(script: &str, places: &Places) -> Analysis {
    let mut walker = Walker {
        places,
        found: Analysis::default(),
        here: vec![Some(places.roots[0].clone())],
        after_failure: Vec::new(),
        nesting: 0,
        outer_span: None,
        input: Input::default(),
        downloads: Vec::new(),
        local_environment: false,
        entries_left: files::MAX_GLOB_ENTRIES,
    };
    walker.script(script);
    walker.found
}

struct Walker<'a> {
    places: &'a Places,
    found: Analysis,
    /// Where the shell is if the last statement succeeded, and where if it failed.
    here: Folders,
    after_failure: Folders,
    nesting: usize,
    /// Inside `bash -c '…'`, the place of that command in the outermost script.
    outer_span: Option<Span>,
    input: Input,
    /// The calls so far that download.
    downloads: Vec<usize>,
    /// A virtual environment of the workspace has been activated.
    local_environment: bool,
    entries_left: usize,
}

/// What flows into the current command.
#[derive(Default, Clone)]
struct Input {
    text: Option<String>,
    piped: bool,
    piped_download: bool,
    substituted_download: bool,
}

fn merge(folders: &mut Folders, more: &Folders) {
    folders.extend_from_slice(more);
    folders.sort();
    folders.dedup();
    if folders.len() > MAX_FOLDERS {
        *folders = vec![None];
    }
}

impl Walker<'_> {
    fn span(&self, span: &Span) -> Span {
        self.outer_span.as_ref().unwrap_or(span).clone()
    }

    fn note(&mut self, level: Level, reason: impl Into<String>, span: &Span, access: Access) -> &mut Finding {
        let (reason, span) = (reason.into(), self.span(span));
        self.found.findings.push_mut(Finding { level, reason, span, access, only_reads: false, call: None, rule: None })
    }

    fn ordinary(&mut self, span: &Span) -> &mut Finding {
        self.note(Level::Contained, "", span, Access::Workspace)
    }

    fn unparsed(&mut self, span: &Span) {
        self.note(Level::Confirm, t!("safety.unparsed"), span, Access::Workspace);
    }

    fn nested(&mut self, span: &Span, walk: impl FnOnce(&mut Self)) {
        if self.nesting >= MAX_NESTING {
            return self.unparsed(span);
        }
        self.nesting += 1;
        walk(self);
        self.nesting -= 1;
    }

    fn script(&mut self, script: &str) {
        self.statement(&shell::parse(script));
    }

    /// A script that is an argument of the command at `span`.
    fn inner_script(&mut self, script: &str, span: &Span) {
        let inner_span = self.span(span);
        let outer_span = self.outer_span.replace(inner_span);
        let input = std::mem::take(&mut self.input);
        self.nested(span, |walker| walker.isolated(|walker| walker.script(script)));
        (self.outer_span, self.input) = (outer_span, input);
    }

    fn isolated(&mut self, walk: impl FnOnce(&mut Self)) {
        let before = self.here.clone();
        walk(self);
        self.after_failure.clone_from(&before);
        self.here = before;
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Command(command) => self.command(command),
            Statement::Sequence(statements) => {
                self.after_failure.clear();
                for statement in statements {
                    merge(&mut self.here, &self.after_failure);
                    self.statement(statement);
                }
            }
            Statement::And(left, right) => {
                self.statement(left);
                let failed = self.after_failure.clone();
                self.statement(right);
                merge(&mut self.after_failure, &failed);
            }
            Statement::Or(left, right) => {
                self.statement(left);
                let succeeded = self.here.clone();
                merge(&mut self.here, &self.after_failure);
                self.statement(right);
                merge(&mut self.here, &succeeded);
            }
            Statement::Pipeline(stages) => self.pipeline(stages),
            Statement::Subshell(inner) => self.isolated(|walker| walker.statement(inner)),
            Statement::Control(inner) => {
                let (before, first_call) = (self.here.clone(), self.found.calls.len());
                self.statement(inner);
                // A `cd` that may run any number of times leaves every path around it in doubt.
                if let Some(call) = self.found.calls[first_call..].iter().find(|call| call.words[0] == "cd") {
                    self.ordinary(&call.span.clone());
                }
                merge(&mut self.here, &before);
                self.after_failure.clone_from(&self.here);
            }
            Statement::Opaque(span) => _ = self.ordinary(span),
            Statement::Unparsed(span) => self.unparsed(span),
        }
    }

    fn pipeline(&mut self, stages: &[Statement]) {
        let (outer, downloads) = (self.input.clone(), self.downloads.len());
        for stage in stages {
            self.isolated(|walker| walker.statement(stage));
            self.input.piped = true;
            self.input.piped_download |= self.downloads.len() > downloads;
            self.input.text = match stage {
                Statement::Command(Command { input: Some(text), .. }) => Some(text.clone()),
                Statement::Command(Command { words, .. }) => words
                    .split_first()
                    .filter(|(program, _)| matches!(program.text.as_str(), "echo" | "printf"))
                    .map(|(_, printed)| wrappers::joined(printed)),
                _ => None,
            };
        }
        self.input = outer;
    }

    fn command(&mut self, command: &Command) {
        let (outer, downloads) = (self.input.clone(), self.downloads.len());
        command.substitutions.iter().for_each(|substitution| self.statement(substitution));
        self.input.substituted_download = self.downloads.len() > downloads;
        self.input.text = command.input.clone().or(self.input.text.take());
        self.after_failure.clone_from(&self.here);
        for name in &command.assigned {
            let own_variable = !name.contains(|c: char| c.is_uppercase()) && std::env::var_os(name).is_none();
            if !(own_variable && command.words.is_empty()) {
                self.assignment(name, &command.span);
            }
        }
        self.expand(&command.reads).iter().for_each(|word| self.read(word));
        self.expand(&command.writes).iter().for_each(|word| self.redirect(word));
        let words = self.expand(&command.words);
        self.call(&words, &command.span);
        self.input = outer;
    }

    /// A variable such as `PATH` or `LD_PRELOAD` decides what really runs.
    fn assignment(&mut self, name: &str, span: &Span) {
        if !TABLE.harmless_variables.has(name) {
            self.ordinary(span);
        }
    }
}
