//! Looks one call up in the table of programs.

use std::path::Path;
use std::sync::LazyLock;

use super::arguments::{Arguments, first_operand, is_option};
use super::wrappers::joined;
use super::{Call, Walker};
use crate::protocol::Access;
use crate::safety::places::Place;
use crate::safety::shell::{Span, Word};
use crate::safety::table::{Always, Entry, Level, Operands, TABLE};
use crate::t;
use crate::workspace::paths::real;

const SYSTEM_FOLDERS: [&str; 6] = ["/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];

pub struct Invocation<'a> {
    /// Its place in [`super::Analysis::calls`].
    pub index: usize,
    pub program: &'a Word,
    /// As the table spells it: `python` for `/usr/bin/python3.12`.
    pub name: String,
    /// The program may be the model's own work, whatever it is called.
    pub local: bool,
    pub arguments: &'a [Word],
    pub span: &'a Span,
    /// Where the first few arguments that are not options stand.
    positions: Vec<usize>,
}

impl Invocation<'_> {
    pub fn subcommands(&self) -> Vec<&str> {
        self.positions.iter().map(|position| self.arguments[*position].text.as_str()).collect()
    }

    pub fn after_subcommands(&self, depth: usize) -> &[Word] {
        &self.arguments[depth.checked_sub(1).map_or(0, |last| self.positions[last] + 1)..]
    }

    /// The program and `depth` subcommands.
    pub fn head(&self, depth: usize) -> String {
        let words = [self.program.text.as_str()].into_iter().chain(self.subcommands().into_iter().take(depth));
        words.collect::<Vec<_>>().join(" ")
    }

    pub fn fits(&self, entry: &Entry) -> bool {
        entry.is.fit(&self.name, &self.subcommands()).is_some()
    }

    /// What "always" would save: the program and what it is told to do, never a bare interpreter.
    fn rule(&self, entry: &Entry, depth: usize) -> Option<String> {
        let (name, subcommands) = (self.name.as_str(), self.subcommands());
        let depth = if TABLE.shells.has(name) || TABLE.interpreters.has(name) {
            self.arguments.first().filter(|file| !is_option(file) && file.text != "-")?;
            1 + usize::from(TABLE.script_runners.has(subcommands[0]))
        } else if TABLE.never_saved.has(name) || TABLE.wrapper.iter().any(|w| w.is.fit(name, &subcommands).is_some()) {
            return None;
        } else if depth == 0 && (entry.level >= Level::Confirm || entry.operands != Operands::Unknown) {
            // `rm` or `curl` alone would allow far more than the user saw.
            let words = [self.program].into_iter().chain(self.arguments);
            return words.map(plain_word).collect::<Option<Vec<_>>>().map(|words| words.join(" "));
        } else if depth == 0 && TABLE.with_subcommands.has(name) {
            1 + usize::from(subcommands.first().is_some_and(|first| TABLE.script_runners.has(first)))
        } else {
            depth
        };
        let named = self.positions.iter().take(depth).map(|position| &self.arguments[*position]);
        [self.program].into_iter().chain(named).all(|word| plain_word(word).is_some()).then(|| self.head(depth))
    }
}

/// A word that reads the same in a rule as in a shell.
fn plain_word(word: &Word) -> Option<&str> {
    let plain = |c: char| c.is_alphanumeric() || "-_./:=@,%?~".contains(c);
    (!word.dynamic && !word.text.is_empty() && word.text.chars().all(plain)).then_some(&word.text)
}

fn table_name(program: &str) -> String {
    let name = program.rsplit('/').next().unwrap_or(program).to_ascii_lowercase();
    let name = name.strip_suffix(".exe").unwrap_or(&name);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        versioned @ ("python" | "pip" | "pypy" | "ruby" | "perl" | "php" | "lua") => versioned,
        _ if name.starts_with("mkfs.") => "mkfs",
        _ => name,
    }
    .to_owned()
}

impl Walker<'_> {
    pub(super) fn call(&mut self, words: &[Word], span: &Span) {
        let Some((program, arguments)) = words.split_first() else { return };
        // `"$VENV/bin/pip"` still shows which program it is.
        let name = table_name(&program.text);
        if program.dynamic && (!program.text.contains('/') || name.contains(['$', '`', ')', '}'])) {
            self.note(Level::Confirm, t!("safety.unknown_program"), span, Access::Workspace);
        }
        let local = match program.text.rsplit_once('/') {
            Some((folder, _)) => !SYSTEM_FOLDERS.contains(&folder),
            None => self.places.programs.local(&program.text).is_some(),
        };
        let mut positions = Vec::new();
        let mut next =
            usize::from(arguments.first().is_some_and(|first| name == "cargo" && first.text.starts_with('+')));
        while positions.len() < 3 {
            next += first_operand(&arguments[next..], TABLE.leading_values.get(&name));
            if next == arguments.len() {
                break;
            }
            positions.push(next);
            next += 1;
        }
        let call = Invocation { index: self.found.calls.len(), program, name, local, arguments, span, positions };
        let shown = program.text.rsplit('/').next().unwrap_or_default();
        self.found.calls.push(Call {
            words: [shown].into_iter().chain(arguments.iter().map(|word| &*word.text)).map(str::to_owned).collect(),
            plain_words: [&*call.name].into_iter().chain(call.subcommands()).map(str::to_owned).collect(),
            span: self.span(span),
            folders: self.here.clone(),
            arguments: Arguments::default(),
            loses: None,
            targets: Vec::new(),
        });
        if TABLE.downloaders.has(&call.name) {
            self.downloads.push(call.index);
        } else if program.text.contains('/') && self.was_downloaded(program) {
            self.runs_download(span);
        }
        match (program.text.as_str(), arguments) {
            ("cd", []) => self.change_folder(&program.with_text("~/")),
            ("cd", [target]) if !target.text.starts_with('-') => self.change_folder(target),
            ("cd" | "pushd" | "popd", _) => self.change_folder(&Word::dynamic(span.clone())),
            _ if call.name == "git" => self.isolated(|walker| walker.git(&call)),
            _ if self.unwrap(&call) => {}
            _ => self.look_up(&call),
        }
    }

    /// The options before git's subcommand choose the repository, and can name programs to run.
    fn git(&mut self, call: &Invocation) {
        let mut options = call.arguments[..call.positions.first().copied().unwrap_or(call.arguments.len())].iter();
        while let Some(option) = options.next() {
            match option.text.as_str() {
                "-C" => options.next().into_iter().for_each(|folder| self.change_folder(folder)),
                "--no-pager" | "-P" | "--no-optional-locks" | "--literal-pathspecs" | "--version" => {}
                _ => _ = self.ordinary(call.span),
            }
        }
        self.found.calls[call.index].folders.clone_from(&self.here);
        self.look_up(call);
    }

    fn look_up(&mut self, call: &Invocation) {
        static UNKNOWN: LazyLock<Entry> = LazyLock::new(Entry::default);
        let subcommands = call.subcommands();
        let known = TABLE.command.iter().find_map(|entry| {
            let depth = entry.is.fit(&call.name, &subcommands)?;
            let arguments = Arguments::read(call.after_subcommands(depth), entry);
            self.applies(entry, call, &arguments).then_some((entry, depth, arguments))
        });
        let (entry, depth, arguments) =
            known.unwrap_or_else(|| (&UNKNOWN, 0, Arguments::read(call.arguments, &UNKNOWN)));
        if entry.level > Level::Read {
            self.report(call, entry, depth, &arguments);
        }
        let earlier_writes = self.found.writes.len();
        self.operands(call, entry, &arguments);
        let recorded = &mut self.found.calls[call.index];
        (recorded.arguments, recorded.loses) = (arguments, entry.loses);
        recorded.targets = self.found.writes[earlier_writes..].iter().map(|(path, _)| path.clone()).collect();
    }

    fn applies(&self, entry: &Entry, call: &Invocation, arguments: &Arguments) -> bool {
        let text = || format!("{} {}", joined(call.arguments), self.input.text.as_deref().unwrap_or_default());
        let script = arguments.operands.first().map_or("", |script| &script.text);
        // A word that is filled in later could be any option.
        let only_prints = entry.operands == Operands::Text && entry.unless.is_empty() && entry.max_operands.is_none();
        let unclear = arguments.unclear || call.arguments.iter().any(|word| word.dynamic);
        (entry.flags.is_empty() || arguments.has_any(&entry.flags))
            && !arguments.has_any(&entry.unless)
            && entry.max_operands.is_none_or(|max| arguments.operands.len() <= max)
            && entry.text.as_ref().is_none_or(|pattern| pattern.is_match(text().trim()))
            && entry.script.as_ref().is_none_or(|pattern| pattern.is_match(script))
            && (!entry.names_a_file || arguments.operands.iter().any(|word| self.is_file_operand(word, arguments)))
            && (entry.level > Level::Read || (!call.local && (only_prints || !unclear)))
    }

    /// A lone name of a folder is more likely a branch, such as `docs`.
    fn is_file_operand(&self, word: &Word, arguments: &Arguments) -> bool {
        let is_file = self.candidates(word).iter().flatten().any(|path| path.is_file());
        is_file || (self.exists(word) && (word.text.contains(['.', '/']) || arguments.operands.len() > 1))
    }

    fn report(&mut self, call: &Invocation, entry: &Entry, depth: usize, arguments: &Arguments) {
        let in_project = self.local_environment || (call.local && self.lies_in_workspace(call.program));
        let access = if entry.installs_beside_itself && in_project { Access::Network } else { entry.access };
        let names_local_file = |word: &Word| word.dynamic || word.text.contains("file:") || self.exists(word);
        let mut named = arguments.operands.iter().chain(arguments.values.iter().map(|(_, value)| value));
        // With full access, whatever of the workspace it runs would be out of the sandbox.
        let may_run_local_code = call.local
            || (entry.always != Some(Always::AnyOperands) && (arguments.unclear || named.any(names_local_file)));
        let coverable = access != Access::Full || !may_run_local_code;
        let offered = coverable && (access != Access::Full || entry.always.is_some());
        let finding = self.note(entry.level, TABLE.reason(&entry.reason), call.span, access);
        finding.call = coverable.then_some(call.index);
        finding.rule = call.rule(entry, depth).filter(|_| offered);

        // The command's text does not show that a familiar name is the model's own program.
        let by_name = access == Access::Full && !call.program.text.contains('/');
        if let Some(program) = by_name.then(|| self.places.programs.local(&call.program.text)).flatten() {
            let reason = t!("safety.local_program", path = self.places.show(&program));
            self.note(Level::Confirm, reason, call.span, access);
        }

        // Run from another project, a program is there to change that project.
        let elsewhere = self.here.iter().flatten().map(|folder| real(folder)).find(|folder| {
            entry.operands == Operands::Unknown
                && !matches!(self.places.of(folder), Place::Workspace | Place::Temporary)
        });
        if let Some(folder) = elsewhere {
            let reason = t!("safety.runs_outside", path = self.places.show(&folder));
            self.note(Level::Confirm, reason, call.span, Access::Full);
        }
    }

    fn lies_in_workspace(&self, program: &Word) -> bool {
        let inside = |path: &Option<_>| path.as_deref().is_some_and(|path: &Path| self.places.in_workspace(path));
        !program.text.contains("..") && self.candidates(program).iter().all(inside)
    }

    fn operands(&mut self, call: &Invocation, entry: &Entry, arguments: &Arguments) {
        for (flag, value) in &arguments.values {
            if entry.outputs.has(flag) {
                self.write(value, true);
            } else if entry.level > Level::Read {
                self.mention(value);
            } else if !entry.values.has(flag) && entry.operands != Operands::Text {
                self.read(value);
            }
        }
        let pattern_given = ["-e", "--regexp", "--expression", "--files"].iter().any(|flag| arguments.has(flag));
        let has_pattern = matches!(entry.operands, Operands::PatternThenRead | Operands::PatternThenWritten);
        let operands = arguments.operands.iter().skip(usize::from(has_pattern && !pattern_given));
        let last = operands.len().saturating_sub(1);
        for (index, word) in operands.enumerate() {
            match entry.operands {
                Operands::Text => {}
                Operands::Listed => self.list(word),
                Operands::Read | Operands::PatternThenRead => self.read(word),
                Operands::LastWritten if index < last => self.read(word),
                Operands::Written | Operands::LastWritten | Operands::PatternThenWritten => {
                    // `mv` takes its sources away as `rm` does.
                    self.write(word, entry.loses.is_none() && !(call.name == "mv" && index < last));
                }
                Operands::Unknown => self.mention(word),
            }
            // The file in `git show HEAD:.env`, `dd of=/dev/sda` or `curl -F upload=@.env`.
            match word.text.split_once([':', '=']) {
                Some((_, path)) if call.name == "git" && entry.level == Level::Read => {
                    self.mention(&word.with_text(path))
                }
                Some(("of", path)) if call.name == "dd" => self.write(&word.with_text(path), true),
                other if entry.operands == Operands::Unknown => {
                    let path = other.map_or(word.text.as_str(), |(_, path)| path).trim_start_matches('@');
                    if path != word.text {
                        self.mention(&word.with_text(path));
                    }
                }
                _ => {}
            }
        }
    }
}
