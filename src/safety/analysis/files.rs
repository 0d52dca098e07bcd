//! The paths that a command names: wildcards, `~`, `cd` and symlinks, and what it means to read or write there.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;

use super::{Folders, Walker, merge};
use crate::protocol::Access;
use crate::safety::places::{KNOWN, Place};
use crate::safety::shell::Word;
use crate::safety::table::{Level, TABLE};
use crate::t;
use crate::workspace::finder::Finder;
use crate::workspace::folders::is_regenerated;
use crate::workspace::paths::real;
use crate::workspace::secrets::is_secret_file;

/// How many folder entries the wildcards of one command line may be compared with.
pub const MAX_GLOB_ENTRIES: usize = 50_000;

impl Walker<'_> {
    /// `word` as a path from `folder`, not resolved. `None` where we cannot tell.
    fn spelled(&self, word: &Word, folder: &Option<PathBuf>) -> Option<PathBuf> {
        match Path::new(&word.text) {
            _ if word.dynamic => None,
            _ if word.at_home => self.places.expand_one(&word.text),
            path if path.is_absolute() => Some(path.to_owned()),
            path => Some(folder.as_ref()?.join(path)),
        }
    }

    pub(super) fn candidates(&self, word: &Word) -> Folders {
        self.here.iter().map(|folder| self.spelled(word, folder)).collect()
    }

    pub(super) fn exists(&self, word: &Word) -> bool {
        !word.text.is_empty() && self.candidates(word).iter().flatten().any(|path| path.symlink_metadata().is_ok())
    }

    /// Replaces each wildcard with its matches, as bash does: a match can be a link, a secret or even an option.
    pub(super) fn expand(&mut self, words: &[Word]) -> Vec<Word> {
        let mut expanded = Vec::new();
        for word in words {
            match (word.glob && !word.dynamic).then(|| self.matches(word)) {
                Some(Some(matches)) if !matches.is_empty() => expanded.extend(matches),
                Some(None) => expanded.push(Word::dynamic(word.span.clone())),
                _ => expanded.push(word.clone()),
            }
        }
        expanded
    }

    fn matches(&mut self, word: &Word) -> Option<Vec<Word>> {
        let pattern = if word.at_home { self.places.expand_one(&word.text)? } else { PathBuf::from(&word.text) };
        let mut all = Vec::new();
        for folder in self.here.clone() {
            let folder = folder?;
            let mut found = vec![PathBuf::new()];
            for component in pattern.iter() {
                let part = component.to_str()?;
                if !part.contains(['*', '?', '[']) {
                    found.iter_mut().for_each(|path| path.push(part));
                    continue;
                }
                // Bash knows character classes, and older ones let `.*` match `..`.
                let glob =
                    GlobBuilder::new(part).allow_unclosed_class(true).build().ok().filter(|_| !part.contains("[:"))?;
                let glob = glob.compile_matcher();
                for parent in std::mem::take(&mut found) {
                    for entry in folder.join(&parent).read_dir().into_iter().flatten().flatten() {
                        self.entries_left = self.entries_left.checked_sub(1)?;
                        let name = entry.file_name().into_string().ok()?;
                        // globset's `?` is one byte and bash's one character, so other scripts count as matches.
                        let fits = glob.is_match(&name) || (!name.is_ascii() && part.contains(['?', '[']));
                        if fits && (part.starts_with('.') || !name.starts_with('.')) {
                            found.push(parent.join(name));
                        }
                    }
                }
            }
            let slash = if word.text.ends_with('/') { "/" } else { "" };
            found.retain(|path| folder.join(path).symlink_metadata().is_ok());
            found.sort();
            all.extend(found.iter().map(|path| word.with_text(&format!("{}{slash}", path.display()))));
        }
        Some(all)
    }

    pub(super) fn change_folder(&mut self, target: &Word) {
        self.list(target);
        let mut folders = self.candidates(target);
        folders.iter_mut().flatten().for_each(|folder| *folder = without_dots(folder));
        if folders.iter().all(|folder| folder.as_ref().is_some_and(|folder| folder.is_dir())) {
            self.after_failure.clear();
        }
        // Bash drops `x/..` without looking at links, which can lead elsewhere than `list` saw.
        for folder in folders.iter().flatten().filter(|_| target.text.contains("..")) {
            self.read_path(folder, target, false);
        }
        self.here.clear();
        merge(&mut self.here, &folders);
    }

    /// Its content is read.
    pub(super) fn read(&mut self, word: &Word) {
        self.each_path(word, |walker, path| walker.read_path(path, word, true));
    }

    /// Only its name and size are read.
    pub(super) fn list(&mut self, word: &Word) {
        self.each_path(word, |walker, path| walker.read_path(path, word, false));
    }

    /// An argument of a program that we do not know. The sandbox holds all but secrets.
    pub(super) fn mention(&mut self, word: &Word) {
        for path in self.candidates(word).into_iter().flatten().filter(|path| path.is_file()) {
            let resolved = real(&path);
            if is_secret_file(&path) || is_secret_file(&resolved) {
                self.read_path(&path, word, true);
            } else {
                self.found.reads.push((resolved, self.span(&word.span)));
            }
        }
    }

    fn each_path(&mut self, word: &Word, mut judge: impl FnMut(&mut Self, &Path)) {
        for path in self.candidates(word) {
            match path {
                Some(path) if KNOWN.devices.iter().any(|device| path == Path::new(device)) => {}
                Some(path) if path.starts_with("/dev/tcp") || path.starts_with("/dev/udp") => {
                    self.note(Level::Confirm, TABLE.reason("network"), &word.span, Access::Network);
                }
                Some(path) => judge(self, &path),
                None => _ = self.ordinary(&word.span),
            }
        }
    }

    fn place(&self, resolved: &Path, word: &Word) -> Place {
        match self.places.of(resolved) {
            // Climbing out of a workspace that happens to lie in /tmp is no use of scratch space.
            Place::Temporary if word.text.contains("..") => Place::Outside,
            place => place,
        }
    }

    fn read_path(&mut self, path: &Path, word: &Word, content: bool) {
        let resolved = real(path);
        let (place, shown) = (self.place(&resolved, word), self.places.show(&resolved));
        let secret = content && (is_secret_file(path) || is_secret_file(&resolved)) && !resolved.is_dir();
        self.found.reads.push((resolved, self.span(&word.span)));
        let (level, reason) = match place {
            _ if secret => (Level::Confirm, t!("safety.reads_secret", path = shown)),
            Place::Workspace | Place::Control | Place::Readable => return,
            Place::Temporary => (Level::Contained, t!("safety.reads_outside", path = shown)),
            Place::Outside | Place::Hidden => (Level::Confirm, t!("safety.reads_outside", path = shown)),
        };
        let access = if place == Place::Hidden { Access::Full } else { Access::Workspace };
        self.note(level, reason, &word.span, access).only_reads = true;
    }

    pub(super) fn redirect(&mut self, word: &Word) {
        self.each_path(word, |walker, path| {
            walker.ordinary(&word.span);
            walker.write_path(real(path), word);
        });
    }

    /// With `follow` off, a link is itself what changes, as for `rm`.
    pub(super) fn write(&mut self, word: &Word, follow: bool) {
        self.each_path(word, |walker, path| {
            let resolved = match (path.parent(), path.file_name()) {
                (Some(parent), Some(name)) if !follow && !word.text.ends_with(['/', '.']) => real(parent).join(name),
                _ => real(path),
            };
            let is_inner_folder =
                !resolved.is_symlink() && !is_regenerated(&resolved) && !walker.places.roots.contains(&resolved);
            if !follow && is_inner_folder && walker.places.of(&resolved) == Place::Workspace {
                // The sandbox would not let it remove the repositories in there.
                for entry in Finder::for_repositories(std::slice::from_ref(&resolved), &[]).search() {
                    walker.write_path(entry, word);
                }
            }
            walker.write_path(resolved, word);
        });
    }

    fn write_path(&mut self, path: PathBuf, word: &Word) {
        let (place, shown) = (self.place(&path, word), self.places.show(&path));
        let (secret, device) = (is_secret_file(&path) && path.is_file(), path.starts_with("/dev"));
        self.found.writes.push((path, self.span(&word.span)));
        let (level, reason, access) = match place {
            Place::Workspace if secret => (Level::Confirm, t!("safety.writes_secret", path = shown), Access::Workspace),
            Place::Workspace | Place::Temporary => return,
            Place::Control => (Level::Confirm, t!("safety.writes_control", path = shown), Access::Full),
            _ if device => (Level::Dangerous, TABLE.reason("disk"), Access::Full),
            _ => (Level::Confirm, t!("safety.writes_outside", path = shown), Access::Full),
        };
        self.note(level, reason, &word.span, access);
    }
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, component| {
        match component {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
        plain
    })
}
