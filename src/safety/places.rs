//! Where a path lies, as far as safety goes. The verdict and the sandbox share this map, so that they agree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::table::Names;
use crate::config::Settings;
use crate::workspace::folders::VERSION_CONTROL;
use crate::workspace::paths::{real, resolve};
use crate::workspace::programs::Programs;
use crate::workspace::temporary::Temporary;

pub static KNOWN: LazyLock<KnownPlaces> =
    LazyLock::new(|| toml::from_str(include_str!("../../assets/safety/places.toml")).expect("a valid table"));

/// Folders of a workspace that can make programs run outside the sandbox.
fn control_folders() -> impl Iterator<Item = &'static str> {
    VERSION_CONTROL.into_iter().chain([".codelite"])
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownPlaces {
    pub sources: Names,
    pub toolchains: Names,
    pub toolchain_variables: Names,
    pub credentials: Names,
    pub settings: Names,
    pub network_settings: Names,
    pub private: Names,
    pub database_sockets: Names,
    pub devices: Names,
    pub cache_variables: Names,
    moved: BTreeMap<String, String>,
    pub caches: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Workspace,
    /// `.codelite`, or the data of git or another version control system.
    Control,
    /// Dependency sources, skills and saved output.
    Readable,
    Temporary,
    Outside,
    /// Outside, and not visible in the sandbox.
    Hidden,
}

/// All its paths are resolved.
pub struct Places {
    pub roots: Vec<PathBuf>,
    pub home: Option<PathBuf>,
    /// Our configuration, keys and store.
    pub own: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub temporary: Temporary,
    pub programs: Programs,
    /// The folders of `PATH`, as they are written there.
    pub search_path: Vec<PathBuf>,
}

impl Places {
    pub fn new(settings: &Settings, readable: &[PathBuf]) -> Self {
        Self {
            roots: settings.roots.clone(),
            home: settings.dirs.home.as_deref().map(real),
            own: [&settings.dirs.config, &settings.dirs.data].map(|folder| real(folder)).into(),
            readable: readable.iter().map(|folder| real(folder)).collect(),
            temporary: Temporary::new(settings),
            programs: Programs::new(settings),
            search_path: std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect(),
        }
    }

    /// The paths of a table, with `~` filled in. They are not resolved.
    pub fn expand<'a>(&'a self, names: &'a Names) -> impl Iterator<Item = PathBuf> + 'a {
        names.iter().filter_map(|name| self.known(name))
    }

    pub fn known(&self, name: &str) -> Option<PathBuf> {
        let moved = KNOWN.moved.iter().find_map(|(folder, variable)| {
            let rest = Path::new(name).strip_prefix(folder).ok()?;
            Some(PathBuf::from(std::env::var_os(variable)?).join(rest)).filter(|path| path.is_absolute())
        });
        moved.or_else(|| self.expand_one(name))
    }

    pub fn expand_one(&self, name: &str) -> Option<PathBuf> {
        match name.strip_prefix('~') {
            Some(rest) => Some(self.home.as_ref()?.join(rest.trim_start_matches('/'))),
            None => Some(name.into()),
        }
    }

    pub fn in_workspace(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    /// The hidden entry of the home folder that `path` lies in.
    pub fn hidden_entry(&self, path: &Path) -> Option<PathBuf> {
        let home = self.home.as_ref()?;
        let name = path.strip_prefix(home).ok()?.iter().next()?;
        let hidden = name.as_encoded_bytes().starts_with(b".") || (cfg!(target_os = "macos") && name == "Library");
        hidden.then(|| home.join(name))
    }

    pub fn of(&self, path: &Path) -> Place {
        let within = |folder: &PathBuf| path.starts_with(folder);
        let private = self.own.iter().find(|own| within(own)).cloned().or_else(|| self.hidden_entry(path));
        // A workspace may lie in a private folder. A private folder that lies in a workspace stays private.
        let root = self.roots.iter().find(|root| within(root) && private.as_ref().is_none_or(|p| root.starts_with(p)));
        if let Some(root) = root {
            let is_control = |name: &std::ffi::OsStr| control_folders().any(|c| name.eq_ignore_ascii_case(c));
            let linked =
                || control_folders().any(|name| resolve(root, name.as_ref()).is_ok_and(|target| within(&target)));
            let control = path.iter().skip(root.iter().count()).any(is_control) || linked();
            return if control { Place::Control } else { Place::Workspace };
        }
        if self.readable.iter().any(within) || self.expand(&KNOWN.sources).any(|folder| within(&folder)) {
            Place::Readable
        } else if private.is_some() || self.expand(&KNOWN.private).any(|folder| within(&folder)) {
            Place::Hidden
        } else if self.temporary.contains(path) {
            Place::Temporary
        } else {
            Place::Outside
        }
    }

    /// For people: relative to the workspace where it is inside.
    pub fn show(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.roots[0]).ok().filter(|relative| !relative.as_os_str().is_empty());
        relative.unwrap_or(path).display().to_string()
    }
}
