//! Programs that run other programs: `env`, `xargs`, `find -exec`, shells and interpreters.

use std::path::Path;

use super::Walker;
use super::arguments::{first_operand, is_option};
use super::programs::Invocation;
use crate::protocol::Access;
use crate::safety::shell::{Span, Word};
use crate::safety::table::{Level, TABLE, Wrapper};
use crate::t;

pub fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

impl Walker<'_> {
    /// Judges the command that `outer` would run. Returns whether that says all about `outer` itself.
    pub(super) fn unwrap(&mut self, outer: &Invocation) -> bool {
        let (name, arguments, span) = (outer.name.as_str(), outer.arguments, outer.span);
        if TABLE.shells.has(name) || TABLE.interpreters.has(name) {
            return self.interpreter(outer);
        }
        match name {
            "command" if arguments.first().is_some_and(|flag| matches!(flag.text.as_str(), "-v" | "-V")) => false,
            "find" | "fd" | "fdfind" => {
                let starts = |word: &Word| match name {
                    "find" => matches!(word.text.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir"),
                    _ => matches!(word.text.as_str(), "-x" | "-X" | "--exec" | "--exec-batch"),
                };
                for action in arguments.split(starts).skip(1) {
                    let words = action.iter().take_while(|word| !matches!(word.text.as_str(), ";" | "+"));
                    let fill = |word: &Word| if word.text == "{}" { Word::dynamic(span.clone()) } else { word.clone() };
                    self.inner_call(&words.map(fill).collect::<Vec<_>>(), span);
                }
                false
            }
            _ => {
                let fit = |wrapper: &'static Wrapper| Some((wrapper, wrapper.is.fit(name, &outer.subcommands())?));
                TABLE.wrapper.iter().find_map(fit).is_some_and(|(wrapper, depth)| self.wrapper(outer, wrapper, depth))
            }
        }
    }

    fn inner_call(&mut self, words: &[Word], span: &Span) {
        self.nested(span, |walker| walker.isolated(|walker| walker.call(words, span)));
    }

    fn wrapper(&mut self, outer: &Invocation, wrapper: &Wrapper, depth: usize) -> bool {
        let rest = outer.after_subcommands(depth);
        let options = first_operand(rest, Some(&wrapper.values));
        let mut inner = rest.get(options + wrapper.skip..).unwrap_or_default();
        while let Some((name, _)) = inner.first().and_then(|word| word.text.split_once('=')) {
            self.assignment(name, outer.span);
            inner = &inner[1..];
        }
        let own = &rest[..rest.len() - inner.len()];
        if inner.is_empty() {
            return false;
        }
        let first_finding = self.found.findings.len();
        if wrapper.takes_script {
            self.inner_script(&joined(inner), outer.span);
        } else {
            let added = wrapper.adds_arguments.then(|| Word::dynamic(outer.span.clone()));
            self.inner_call(&inner.iter().cloned().chain(added).collect::<Vec<_>>(), outer.span);
        }
        let plain = options == 0 && !outer.local && !own.iter().any(|word| word.dynamic);
        // `command cd x` moves the shell itself.
        if wrapper.transparent && plain && inner[0].text != "cd" {
            return true;
        }
        self.wrapped_by(&outer.head(depth), first_finding, outer, plain)
    }

    /// Makes the findings since `first` the wrapper's: `uv run pytest` gets that rule, not `pytest`.
    fn wrapped_by(&mut self, head: &str, first: usize, outer: &Invocation, plain: bool) -> bool {
        for finding in &mut self.found.findings[first..] {
            // A wrapper can run code from the workspace first, so no rule may take it out of the sandbox.
            let covered = plain && finding.access != Access::Full && finding.call.is_some();
            finding.call = covered.then_some(outer.index);
            finding.rule = finding.rule.take().filter(|_| covered).map(|rule| format!("{head} {rule}"));
        }
        let has_own_entry = TABLE.command.iter().any(|entry| entry.level >= Level::Confirm && outer.fits(entry));
        !has_own_entry && self.found.findings[first..].iter().any(|finding| !finding.only_reads)
    }

    fn interpreter(&mut self, outer: &Invocation) -> bool {
        let (name, arguments, span) = (outer.name.as_str(), outer.arguments, outer.span);
        let start = first_operand(arguments, TABLE.leading_values.get(name).or(TABLE.leading_values.get("sh")));
        let (options, operands) = arguments.split_at(start);
        let has = |letter| options.iter().any(|o| is_option(o) && !o.text.starts_with("--") && o.text.contains(letter));
        let from_input = operands.first().is_none_or(|file| file.text == "-" || file.text == "/dev/stdin") || has('s');
        let runs_download = match operands.first() {
            _ if from_input => self.input.piped_download || self.input.substituted_download,
            Some(code) if code.dynamic => self.input.substituted_download,
            file => file.is_some_and(|file| self.was_downloaded(file)),
        };
        if runs_download {
            self.runs_download(span);
        }
        if name == "python" && has('m') {
            return self.module(outer, operands);
        }
        if matches!(name, "source" | ".") && operands.first().is_some_and(|file| file.text.ends_with("bin/activate")) {
            let inside = |file: &Option<_>| file.as_deref().is_some_and(|file| self.places.in_workspace(file));
            self.local_environment = self.candidates(&operands[0]).iter().all(inside);
        }
        if !TABLE.shells.has(name) {
            return false;
        }
        let code = if name == "eval" { arguments } else { &operands[..usize::from(has('c')).min(operands.len())] };
        let script = if code.is_empty() { self.input.text.clone().filter(|_| from_input) } else { Some(joined(code)) };
        let hidden = code.first().is_some_and(|code| code.dynamic && code.text.starts_with(['$', '`']));
        if hidden || (from_input && self.input.piped && script.is_none()) {
            self.note(Level::Confirm, t!("safety.unknown_program"), span, Access::Workspace);
        }
        let Some(script) = script else { return false };
        self.inner_script(&script, span);
        // Only bash itself is sure to read the script as we did.
        let plain = matches!(options, [option] if option.text == "-c") && !code.iter().any(|word| word.dynamic);
        name == "bash" && plain && !outer.local
    }

    /// `python -m pip install x` is `pip install x`, run with whatever lies in the current folder.
    fn module(&mut self, outer: &Invocation, words: &[Word]) -> bool {
        let first_finding = self.found.findings.len();
        let local = self.local_environment;
        self.local_environment |= outer.local;
        self.inner_call(words, outer.span);
        self.local_environment = local;
        self.wrapped_by(&format!("{} -m", outer.program.text), first_finding, outer, true)
    }

    pub(super) fn was_downloaded(&self, file: &Word) -> bool {
        let Some(name) = Path::new(&file.text).file_name() else { return false };
        let named = |path: &Path| path.file_name() == Some(name);
        self.downloads.iter().map(|index| &self.found.calls[*index]).any(|call| {
            // A redirection follows its command directly.
            let saved_to = self.found.writes.iter().find(|(_, span)| span.start >= call.span.start);
            let adjacent = saved_to.filter(|(_, span)| span.start <= call.span.end + " >> ".len());
            call.words[1..].iter().any(|word| named(Path::new(word))) || adjacent.is_some_and(|(path, _)| named(path))
        })
    }

    pub(super) fn runs_download(&mut self, span: &Span) {
        let download = self.downloads.last().map_or(span, |index| &self.found.calls[*index].span);
        let both = download.start.min(span.start)..download.end.max(span.end);
        self.note(Level::Dangerous, t!("safety.runs_download"), &both, Access::Full);
    }
}
