//! What a destructive command would remove, worked out without running it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::analysis::{Call, analyse};
use super::git::Git;
use super::places::Places;
use super::table::Loss;
use crate::config::Settings;
use crate::t;
use crate::text::byte_size;
use crate::workspace::checkpoint::Checkpoints;
use crate::workspace::folders::is_regenerated;
use crate::workspace::paths::real;

const MAX_NAMES: usize = 20;
const MAX_FILES: usize = 500_000;

/// What a destructive command would remove, as lines for the approval. Blocks until done or `stopped`.
pub fn consequences(script: &str, settings: &Settings, store: &Checkpoints, stopped: &dyn Fn() -> bool) -> Vec<String> {
    let places = Places::new(settings, &[]);
    let mut count = Count { places: &places, stopped, files: BTreeMap::new(), incomplete: false, notes: Vec::new() };
    for call in analyse(script, &places).calls.iter().filter(|call| call.loses.is_some()) {
        for folder in &call.folders {
            count.incomplete |= folder.as_ref().and_then(|folder| count.call(call, &real(folder))).is_none();
        }
    }
    if stopped() { Vec::new() } else { count.describe(store) }
}

struct Count<'a> {
    places: &'a Places,
    stopped: &'a dyn Fn() -> bool,
    files: BTreeMap<PathBuf, Lost>,
    incomplete: bool,
    notes: Vec<String>,
}

struct Lost {
    bytes: u64,
    /// It lies in a folder that a build makes again.
    regenerated: bool,
}

impl Count<'_> {
    /// `None` where the count cannot be complete.
    fn call(&mut self, call: &Call, folder: &Path) -> Option<()> {
        let arguments = &call.arguments;
        let known = arguments.operands.iter().all(|word| !word.dynamic).then_some(());
        let operands: Vec<_> = arguments.operands.iter().map(|word| word.text.as_str()).collect();
        if call.loses == Some(Loss::Operands) {
            let recursive =
                ["-r", "-R", "--recursive"].iter().any(|flag| arguments.has(flag)) || call.words[0] == "rimraf";
            for target in call.targets.iter().filter(|target| recursive || !target.is_dir() || target.is_symlink()) {
                self.add(target);
            }
            return known;
        }
        // Even a dry run would start the filters that a repository names.
        let git = known.and(Git::new(self.places, folder)).filter(|git| !git.is_configured_to_run_programs())?;
        let (base, names) = match call.loses? {
            Loss::Untracked => (folder.to_owned(), cleaned(&git, call, &operands)?),
            Loss::AllChanges => {
                let target = operands.first().filter(|_| call.plain_words[1] == "reset");
                let left =
                    target.and_then(|target| git.list(&["rev-list", "--count", &format!("{target}..HEAD")], '\n'));
                let left = left.and_then(|mut lines| lines.pop()).filter(|count| count != "0");
                self.notes.extend(left.map(|count| t!("safety.commits_left", count = count)));
                (git.top()?, changed(&git, &[], true)?)
            }
            _ => {
                let (revisions, paths) = operands.split_at(arguments.separator.unwrap_or(0));
                let staged_too =
                    !revisions.is_empty() || ["--staged", "-S", "--source", "-s"].iter().any(|f| arguments.has(f));
                (git.top()?, changed(&git, paths, staged_too)?)
            }
        };
        for path in names.iter().map(|name| base.join(name.trim_end_matches('/'))) {
            // A folder among the changes is a submodule, which these commands leave alone.
            if call.loses == Some(Loss::Untracked) || !path.is_dir() {
                self.add(&path);
            }
        }
        Some(())
    }

    fn add(&mut self, target: &Path) {
        let above = target.ancestors().skip(1).take_while(|folder| self.places.in_workspace(folder));
        let mut pending = vec![(target.to_owned(), above.into_iter().any(is_regenerated))];
        while let Some((path, regenerated)) = pending.pop() {
            if (self.stopped)() || self.files.len() >= MAX_FILES {
                self.incomplete = true;
                return;
            }
            match path.symlink_metadata() {
                Ok(metadata) if metadata.is_dir() => {
                    let regenerated = regenerated || is_regenerated(&path);
                    pending.extend(path.read_dir().into_iter().flatten().flatten().map(|e| (e.path(), regenerated)));
                }
                Ok(metadata) => _ = self.files.insert(path, Lost { bytes: metadata.len(), regenerated }),
                Err(_) => {}
            }
        }
    }

    /// The files whose present content a commit holds, unless the repository goes too.
    fn committed(&self) -> HashSet<PathBuf> {
        let of_root = |root: &PathBuf| {
            let git = Git::new(self.places, root).filter(|git| !git.is_configured_to_run_programs())?;
            let top = git.top().filter(|top| !self.files.contains_key(&top.join(".git/HEAD")))?;
            let changed: HashSet<_> = changed(&git, &[], true)?.into_iter().collect();
            let tracked = git.list(&["ls-files", "-z", "--full-name", ":/"], '\0')?;
            Some(tracked.into_iter().filter(move |name| !changed.contains(name)).map(move |name| top.join(name)))
        };
        self.places.roots.iter().filter_map(of_root).flatten().collect()
    }

    fn describe(mut self, store: &Checkpoints) -> Vec<String> {
        let mut lines = Vec::new();
        let size = byte_size(self.files.values().map(|file| file.bytes).sum());
        match self.files.len() {
            0 if self.incomplete => {}
            0 => lines.push(t!("safety.loses_nothing").to_owned()),
            1 => lines.push(t!("safety.loses_one", size = size)),
            count => lines.push(t!("safety.loses", count = count, size = size)),
        }
        let (regenerated, others): (Vec<_>, Vec<_>) = self.files.iter().partition(|(_, file)| file.regenerated);
        if !regenerated.is_empty() {
            lines.push(t!("safety.regenerated", count = regenerated.len()));
        }
        if !others.is_empty() {
            let committed = self.committed();
            let paths = || others.iter().map(|(path, _)| *path);
            let unique: Vec<_> = paths().filter(|path| !committed.contains(*path)).collect();
            lines.push(match unique.len() {
                0 => t!("safety.all_committed").to_owned(),
                count => t!("safety.nowhere_else", count = count, names = self.names(&unique)),
            });
            let gone: Vec<_> = paths().filter(|path| !(self.stopped)() && !store.can_restore(path)).collect();
            let count = others.len() - gone.len();
            lines.push(match gone.len() {
                0 if regenerated.is_empty() => t!("safety.undo_restores_all").to_owned(),
                0 => t!("safety.undo_restores", count = count),
                _ => t!("safety.undo_misses", count = count, names = self.names(&gone)),
            });
        }
        lines.append(&mut self.notes);
        lines.extend(self.incomplete.then(|| t!("safety.count_incomplete").to_owned()));
        lines
    }

    fn names(&self, paths: &[&PathBuf]) -> String {
        // A repository's files go by one name, or they would crowd out the user's own.
        let mut named: Vec<_> =
            paths.iter().map(|path| path.ancestors().find(|above| above.ends_with(".git")).unwrap_or(path)).collect();
        named.dedup();
        let names = named.iter().take(MAX_NAMES).map(|path| self.places.show(path)).collect::<Vec<_>>().join(", ");
        match named.len().saturating_sub(MAX_NAMES) {
            0 => names,
            more => t!("safety.and_more", names = names, count = more),
        }
    }
}

/// Tracked files with changes, from the top of the repository.
fn changed(git: &Git, paths: &[&str], staged_too: bool) -> Option<Vec<String>> {
    let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--"];
    let entries = git.list(&[&status, paths].concat(), '\0')?;
    let wanted = entries.iter().filter(|entry| staged_too || entry.as_bytes().get(1) != Some(&b' '));
    Some(wanted.filter_map(|entry| entry.get(3..)).map(str::to_owned).collect())
}

/// A dry run that is given only the options that choose files.
fn cleaned(git: &Git, call: &Call, paths: &[&str]) -> Option<Vec<String>> {
    let mut arguments = vec!["clean", "--dry-run"];
    arguments.extend(["-d", "-x", "-X"].into_iter().filter(|flag| call.arguments.has(flag)));
    let short_options = call.words.iter().filter(|word| word.starts_with('-') && !word.starts_with("--"));
    arguments.extend(short_options.flat_map(|option| option.matches('f')).map(|_| "-f"));
    arguments.extend(call.arguments.values.iter().flat_map(|(_, pattern)| ["-e", &pattern.text]));
    let lines = git.list(&[&arguments, &["--"][..], paths].concat(), '\n')?;
    let names = lines.iter().filter_map(|line| line.strip_prefix("Would remove "));
    // Git quotes odd names much as JSON does.
    names
        .map(|name| if name.starts_with('"') { serde_json::from_str(name).ok() } else { Some(name.to_owned()) })
        .collect()
}
