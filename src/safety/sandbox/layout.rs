//! What a confined command may do where, in terms that every back end can enforce.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Confinement;
use crate::protocol::Access;
use crate::safety::places::{KNOWN, Place, Places};
use crate::store;
use crate::workspace::paths::real;
use crate::workspace::repository::Repository;
use crate::workspace::secrets::{holds_credential, is_secret_file};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Right {
    Hidden,
    /// Hidden, with an empty folder in its place where the back end can do that.
    Scratch,
    Read,
    /// Readable, and its sockets may be used.
    Connect,
    Write,
}

/// The deepest zone around a path decides. Outside all zones, a path is readable. Parents come before children.
#[derive(Clone, Default)]
pub struct Zones(pub BTreeMap<PathBuf, Right>);

impl Zones {
    pub fn right_at(&self, path: &Path) -> Right {
        path.ancestors().find_map(|path| self.0.get(path).copied()).unwrap_or(Right::Read)
    }

    pub fn hides(&self, path: &Path) -> bool {
        matches!(self.right_at(path), Right::Hidden | Right::Scratch)
    }

    /// A link in a hidden folder is gone with it, so the zone is needed under both names.
    fn set(&mut self, path: &Path, right: Right) {
        // Most of the paths in the tables are missing, and this finds that out in one step.
        let Ok(resolved) = path.metadata().and_then(|_| path.canonicalize()) else { return };
        let under_hidden = path.ancestors().skip(1).any(|folder| self.0.get(folder) == Some(&Right::Hidden));
        if resolved != path && under_hidden && (self.hides(path) || right != Right::Read) {
            self.0.insert(path.to_owned(), right);
        }
        self.0.insert(resolved, right);
    }

    fn show(&mut self, path: &Path) {
        if self.hides(path) || self.hides(&real(path)) {
            self.set(path, Right::Read);
        }
    }

    fn hold(&mut self, path: &Path) {
        let resolved = real(path);
        if self.right_at(&resolved) == Right::Write {
            self.set(&resolved, Right::Read);
        }
    }
}

pub struct Layout {
    places: Arc<Places>,
    toolchains: Vec<PathBuf>,
}

impl Layout {
    pub fn new(places: Arc<Places>) -> Self {
        // Were they missing, a command could create them and plant rules.
        places.own.iter().for_each(|folder| _ = store::create_private_dir(folder));
        Self { toolchains: toolchains(&places), places }
    }

    /// A later step overrides an earlier one for the same path.
    pub fn zones(&self, confinement: &Confinement, repositories: &[Repository]) -> Zones {
        let (places, mut zones) = (&*self.places, Zones::default());
        places.temporary.folders.iter().for_each(|folder| zones.set(folder, Right::Write));
        places.temporary.lasting.iter().for_each(|folder| zones.set(folder, Right::Read));
        places.expand(&KNOWN.private).for_each(|folder| zones.set(&folder, Right::Hidden));
        self.hide_home(&mut zones);
        places.own.iter().for_each(|folder| zones.set(folder, Right::Hidden));
        let shown = self.toolchains.iter().chain(&places.readable);
        shown.filter(|path| !places.own.contains(path)).for_each(|path| zones.show(path));
        if !confinement.read_only {
            let cache =
                places.expand_one("~/.cache").filter(|cache| zones.hides(cache) && !zones.0.contains_key(cache));
            zones.0.extend(cache.map(|cache| (cache, Right::Scratch)));
            caches(places).iter().for_each(|cache| zones.set(cache, Right::Write));
        }
        self.tool_settings(&mut zones, confinement.access == Access::Network);

        let in_workspace =
            |path: &PathBuf| places.in_workspace(path) && !places.own.iter().any(|o| path.starts_with(o));
        zones.0.retain(|path, _| !in_workspace(path));
        for root in &places.roots {
            zones.set(root, if confinement.read_only { Right::Read } else { Right::Write });
        }
        for repository in repositories {
            // A command can create a repository in a subfolder, and point it at a hidden one.
            let is_the_users = places.roots.iter().any(|root| root.starts_with(repository.working_folder()));
            for path in repository.paths() {
                if is_the_users {
                    zones.show(path);
                }
                zones.hold(path);
            }
        }
        places.roots.iter().for_each(|root| zones.hold(&root.join(".codelite")));
        confinement.protected.iter().for_each(|path| zones.hold(path));
        // A zone's folder cannot be renamed, which would take our store out from under its cover.
        for folder in places.own.iter().flat_map(|own| own.ancestors()) {
            if zones.right_at(folder) == Right::Write {
                zones.set(folder, Right::Write);
            }
        }
        zones
    }

    fn hide_home(&self, zones: &mut Zones) {
        let Some(home) = self.places.home.as_ref().filter(|home| home.parent().is_some()) else { return };
        zones.set(home, Right::Hidden);
        for entry in home.read_dir().into_iter().flatten().flatten() {
            let (path, is_link) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_symlink()));
            let target = if is_link { real(&path) } else { path.clone() };
            if self.places.hidden_entry(&path).is_none() {
                if !is_link || (self.places.of(&target) != Place::Hidden && !home.starts_with(&target)) {
                    zones.0.entry(path).or_insert(Right::Read);
                }
            } else if is_link && (target.starts_with(home) || is_secret_file(&path.join("credentials"))) {
                // A folder of dotfiles holds the same secrets under a visible name.
                zones.set(&target, Right::Hidden);
            }
        }
    }

    fn tool_settings(&self, zones: &mut Zones, network: bool) {
        let places = &self.places;
        let for_network = places.expand(&KNOWN.network_settings).filter(|_| network);
        for file in places.expand(&KNOWN.settings).chain(for_network).filter(|file| file.is_file()) {
            if holds_credential(&file) { zones.set(&file, Right::Hidden) } else { zones.show(&file) }
        }
        places.expand(&KNOWN.credentials).for_each(|file| zones.set(&file, Right::Hidden));
        if network {
            zones.show(&real(Path::new("/etc/resolv.conf")));
            places.expand(&KNOWN.database_sockets).for_each(|socket| zones.set(&socket, Right::Connect));
        }
    }

    pub fn hides_git_settings(&self, zones: &Zones) -> bool {
        let files = ["~/.gitconfig", "~/.config/git/config"].map(|name| self.places.expand_one(name));
        files.iter().flatten().any(|file| zones.hides(file) && file.exists())
    }
}

fn named_by_variables(names: impl Iterator<Item = &'static str>) -> impl Iterator<Item = PathBuf> {
    names.filter_map(std::env::var_os).map(PathBuf::from)
}

/// A command could turn a path in the workspace into a link to anything, so such paths open nothing.
fn can_be_opened(places: &Places, path: &Path) -> bool {
    let holds_home = places.home.as_ref().is_some_and(|home| home.starts_with(real(path)));
    path.is_absolute() && path.exists() && !holds_home && !path.ancestors().any(|a| places.in_workspace(&real(a)))
}

fn toolchains(places: &Places) -> Vec<PathBuf> {
    let mut found: Vec<_> = places.expand(&KNOWN.toolchains).chain(places.expand(&KNOWN.sources)).collect();
    found.extend(named_by_variables(KNOWN.toolchain_variables.iter()));
    found.retain(|path| can_be_opened(places, path));
    for folder in places.search_path.iter().filter(|folder| can_be_opened(places, folder)) {
        if places.of(folder) == Place::Hidden && !found.iter().any(|known| folder.starts_with(known)) {
            // Not the whole parent: tools keep their tokens there.
            let libraries = ["lib", "lib64", "libexec", "include"].map(|name| folder.with_file_name(name));
            let programs = folder.read_dir().into_iter().flatten().flatten().map(|entry| real(&entry.path()));
            found.push(folder.clone());
            found.extend(libraries.into_iter().chain(programs).filter(|path| can_be_opened(places, path)));
        }
    }
    found.sort();
    found.dedup_by(|inner, outer| inner.starts_with(&*outer) && real(inner).starts_with(real(outer)));
    found
}

fn caches(places: &Places) -> Vec<PathBuf> {
    let mut found: Vec<_> = named_by_variables(KNOWN.cache_variables.iter()).collect();
    for (name, marker) in &KNOWN.caches {
        let Some(cache) = places.known(name) else { continue };
        if !cache.exists() && !marker.is_empty() && places.roots[0].join(marker).exists() {
            let _ = std::fs::create_dir_all(&cache);
        }
        found.push(cache);
    }
    found.retain(|cache| can_be_opened(places, cache));
    found
}
