//! Puts back what a back end cannot hold read-only. Under Landlock that is all of `.git` and `.codelite`; under the
//! others, only those that are missing or are links, since there is nothing to mount on.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use same_file::Handle;

use super::rescue::Rescue;
use super::snapshot::{Snapshot, set_aside};
use crate::safety::git::Git;
use crate::safety::places::Places;
use crate::t;
use crate::workspace::finder::Finder;
use crate::workspace::paths::real;
use crate::workspace::repository::Repository;

/// What, in a git folder, can make the user's own git run a program.
const GIT_CONTROLS: [&str; 4] = ["hooks", "config", "config.worktree", "commondir"];

/// Shared by all commands, since a background job outlasts others.
pub struct Watch {
    places: Arc<Places>,
    store: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// How many confined commands are running.
    running: usize,
    repositories: Vec<Repository>,
    finder: Option<Finder>,
    /// The `.git` entries that are held read-only. A command can still move the folder around one.
    held: HashSet<Handle>,
    can_hold: bool,
    saved: Vec<(PathBuf, Snapshot)>,
    /// Workspace folders that have no repository.
    unversioned: Vec<PathBuf>,
    rescues: HashMap<PathBuf, Rescue>,
}

impl State {
    /// Whether its hooks and config have been guarded all along.
    fn knows(&self, found: &Repository) -> bool {
        let mut guarded = self.repositories.iter().flat_map(|known| &known.folders);
        let shares_guarded_folder = found.folders.last().is_some_and(|common| {
            guarded.any(|folder| if self.can_hold { common.starts_with(folder) } else { common == folder })
        });
        let is_held = || identity(found).is_some_and(|entry| self.held.contains(&entry));
        let is_put_back = || self.saved.iter().any(|(path, _)| *path == found.entry);
        // A folder with a familiar path may have taken the place of one that was moved away.
        (shares_guarded_folder && !(self.can_hold && found.entry.is_dir())) || is_held() || is_put_back()
    }
}

/// Opening a pipe would wait for ever.
fn identity(repository: &Repository) -> Option<Handle> {
    let entry = &repository.entry;
    (entry.is_dir() || entry.is_file()).then(|| Handle::from_path(entry).ok())?
}

/// Lives as long as the command.
#[derive(Default)]
pub struct Guard {
    watch: Option<Arc<Watch>>,
    confined: bool,
    notes: Vec<String>,
}

impl Guard {
    /// It has nothing to put back or to say.
    pub fn is_idle(&self) -> bool {
        self.watch.is_none()
    }

    /// Puts back what the sandbox could not protect, and says what that was. May block.
    pub fn finish(mut self) -> Vec<String> {
        self.settle();
        std::mem::take(&mut self.notes)
    }

    fn settle(&mut self) {
        let Some(watch) = self.watch.take() else { return };
        let mut state = watch.state();
        if self.confined {
            self.notes.extend(watch.put_back(&mut state));
            state.running -= 1;
        } else if state.running > 0 {
            // The user approved what this command did, so it is the state to keep from here on.
            self.notes.extend(watch.save(&mut state).err().map(|error| error.to_string()));
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.settle();
    }
}

impl Watch {
    pub fn new(places: Arc<Places>, store: PathBuf) -> Self {
        Self { places, store, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a command outside the sandbox. It must not run a hook that a background job has planted.
    pub fn trust(self: &Arc<Self>) -> Guard {
        let notes = self.put_back(&mut self.state());
        Guard { watch: Some(self.clone()), confined: false, notes }
    }

    /// For a confined command, with the repositories to protect. `can_hold`: the back end keeps what exists read-only.
    pub fn distrust(self: &Arc<Self>, can_hold: bool) -> io::Result<(Guard, Vec<Repository>)> {
        let mut state = self.state();
        let notes = self.put_back(&mut state);
        state.can_hold = can_hold;
        self.save(&mut state)?;
        state.running += 1;
        Ok((Guard { watch: Some(self.clone()), confined: true, notes }, state.repositories.clone()))
    }

    /// Those of the workspace folders, whether they exist or not, and those around them.
    pub fn outer_repositories(&self) -> Vec<Repository> {
        let roots = &self.places.roots;
        let around = roots.iter().filter_map(|root| Repository::around(root));
        let around = around.filter(|found| roots.iter().all(|root| root != found.working_folder()));
        roots.iter().map(|root| Repository::at(root)).chain(around).collect()
    }

    fn nested_repositories(&self, state: &mut State) -> Vec<Repository> {
        let Places { roots, own, .. } = &*self.places;
        let entries = state.finder.get_or_insert_with(|| Finder::for_repositories(roots, own)).search();
        let folders = entries.iter().filter_map(|entry| entry.parent());
        folders.filter(|folder| roots.iter().all(|root| root != folder)).map(Repository::at).collect()
    }

    fn save(&self, state: &mut State) -> io::Result<()> {
        state.repositories = [self.outer_repositories(), self.nested_repositories(state)].concat();
        state.held = state.repositories.iter().filter(|_| state.can_hold).filter_map(identity).collect();
        let mut paths: Vec<_> = self.places.roots.iter().map(|root| root.join(".codelite")).collect();
        let mut rescues = HashMap::new();
        state.unversioned.clear();
        for repository in state.repositories.iter().filter(|known| self.places.in_workspace(&known.entry)) {
            match repository.entry.symlink_metadata() {
                Ok(entry) if entry.is_dir() => {}
                Ok(_) => paths.push(repository.entry.clone()),
                Err(_) => state.unversioned.push(repository.working_folder().to_owned()),
            }
            for folder in repository.folders.iter().filter(|folder| !state.can_hold && self.places.in_workspace(folder))
            {
                let mut rescue = state.rescues.remove(folder).unwrap_or_else(|| Rescue::new(folder, &self.store));
                rescue.update()?;
                rescues.insert(folder.clone(), rescue);
                paths.extend(GIT_CONTROLS.map(|name| folder.join(name)));
            }
        }
        paths.retain(|path| !state.can_hold || path.is_symlink() || !path.exists());
        state.saved =
            paths.into_iter().map(|path| (Snapshot::of(&path), path)).map(|(copy, path)| (path, copy)).collect();
        state.rescues = rescues;
        Ok(())
    }

    fn put_back(&self, state: &mut State) -> Vec<String> {
        if state.running == 0 {
            return Vec::new();
        }
        let kept_in = self.store.join("put-back").join(jiff::Timestamp::now().as_nanosecond().to_string());
        let aside = |path: &Path| {
            let inside = self.places.roots.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path);
            kept_in.join(inside.iter().skip(usize::from(inside.has_root())).collect::<PathBuf>())
        };
        let (mut notes, mut changed, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        // Outer folders first: a submodule's lies inside its parent's.
        let mut rescues: Vec<_> = state.rescues.iter_mut().collect();
        rescues.sort_by_key(|(folder, _)| *folder);
        for (folder, rescue) in rescues {
            match still_in_place(folder).and_then(|()| rescue.recover(&aside(folder))) {
                Ok(recovered) => {
                    notes.extend(recovered.then(|| t!("safety.recovered", path = self.places.show(folder))))
                }
                Err(error) => failures.push((folder.clone(), error)),
            }
        }
        for (path, saved) in &state.saved {
            let result = still_in_place(path).and_then(|()| saved.put_back(path, &aside(path), &mut changed));
            failures.extend(result.err().map(|error| (path.clone(), error)));
        }
        let nested = self.nested_repositories(state);
        let new = nested.iter().filter(|found| !state.knows(found)).map(Repository::working_folder);
        let new = state.unversioned.iter().map(PathBuf::as_path).chain(new);
        for path in new.flat_map(|folder| self.controls_of_new_repository(folder)) {
            failures.extend(set_aside(&path, &aside(&path)).err().map(|error| (path.clone(), error)));
            changed.push(path);
        }
        if !changed.is_empty() {
            let paths: Vec<_> = changed.iter().take(10).map(|path| self.places.show(path)).collect();
            notes.push(t!("safety.put_back", paths = paths.join(", "), folder = kept_in.display()));
        }
        let failed =
            |(path, error): (PathBuf, _)| t!("safety.put_back_failed", path = self.places.show(&path), error = error);
        notes.extend(failures.into_iter().map(failed));
        notes
    }

    /// `cargo init` may create a repository, but not one that runs programs.
    fn controls_of_new_repository(&self, folder: &Path) -> Vec<PathBuf> {
        let entry = folder.join(".git");
        let is_inert = || {
            !entry.join("commondir").exists()
                && Git::new(&self.places, folder).is_some_and(|git| !git.may_run_programs())
        };
        match entry.symlink_metadata() {
            Err(_) => Vec::new(),
            // What a workspace folder points to is shown to commands, so that could open a hidden repository.
            Ok(metadata) if !metadata.is_dir() && self.places.roots.iter().any(|root| root == folder) => vec![entry],
            Ok(_) if is_inert() => Vec::new(),
            Ok(metadata) if !metadata.is_dir() => vec![entry],
            Ok(_) => {
                GIT_CONTROLS.iter().map(|name| entry.join(name)).filter(|p| p.symlink_metadata().is_ok()).collect()
            }
        }
    }
}

/// We are not confined, so a folder that a command has swapped for a link must not lead our writes elsewhere.
fn still_in_place(path: &Path) -> io::Result<()> {
    let moved = path.parent().is_some_and(|folder| real(folder) != folder);
    if moved { Err(io::Error::other(t!("safety.became_a_link"))) } else { Ok(()) }
}
