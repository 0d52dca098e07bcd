//! Where a path lies, as far as safety goes. The verdict and the sandbox share this map, so that they agree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::table::Names;
use crate::config::Settings;
use crate::workspace::paths;

pub static KNOWN: LazyLock<KnownPlaces> =
    LazyLock::new(|| toml::from_str(include_str!("../../assets/safety/places.toml")).expect("a valid table"));

/// Folders of a workspace that can make programs run outside the sandbox.
pub const CONTROL_FOLDERS: [&str; 2] = [".git", ".codelite"];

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
    pub temporary: Names,
    pub devices: Names,
    pub cache_variables: Names,
    moved: BTreeMap<String, String>,
    pub caches: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Workspace,
    /// `.git` or `.codelite`.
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
    pub temporary: Vec<PathBuf>,
    /// The folders of `PATH`, as they are written there.
    pub search_path: Vec<PathBuf>,
}

impl Places {
    pub fn new(settings: &Settings, readable: &[PathBuf]) -> Self {
        let temporary = KNOWN.temporary.iter().map(PathBuf::from).chain([std::env::temp_dir()]);
        let mut places = Self {
            roots: settings.roots.clone(),
            home: settings.dirs.home.as_deref().map(resolve),
            own: [&settings.dirs.config, &settings.dirs.data].map(|folder| resolve(folder)).into(),
            readable: readable.iter().map(|folder| resolve(folder)).collect(),
            temporary: temporary.map(|folder| resolve(&folder)).filter(|folder| folder.is_dir()).collect(),
            search_path: std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect(),
        };
        let home = places.home.clone();
        places.temporary.retain(|folder| home.as_ref() != Some(folder) && folder.parent().is_some());
        places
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

    /// The home folder or `/` as a workspace leaves nothing to keep a command away from.
    pub fn workspace_is_too_wide(&self) -> bool {
        self.roots.iter().any(|root| root.parent().is_none() || self.home.as_ref().is_some_and(|h| h.starts_with(root)))
    }

    /// The hidden entry of the home folder that `path` lies in.
    pub fn hidden_entry(&self, path: &Path) -> Option<PathBuf> {
        let home = self.home.as_ref()?;
        let name = path.strip_prefix(home).ok()?.iter().next()?;
        let hidden = name.as_encoded_bytes().starts_with(b".") || (cfg!(target_os = "macos") && name == "Library");
        hidden.then(|| home.join(name))
    }

    /// The entry of a temporary folder that holds the workspace, the home folder or our store: it is not scratch.
    pub fn lasting_temporary(&self) -> impl Iterator<Item = PathBuf> {
        let lasting = || self.roots.iter().chain(&self.home).chain(&self.own);
        self.temporary.iter().flat_map(move |temporary| {
            lasting().filter_map(move |path| Some(temporary.join(path.strip_prefix(temporary).ok()?.iter().next()?)))
        })
    }

    pub fn of(&self, path: &Path) -> Place {
        let within = |folder: &PathBuf| path.starts_with(folder);
        let private = self.own.iter().find(|own| within(own)).cloned().or_else(|| self.hidden_entry(path));
        // A workspace may lie in a private folder. A private folder that lies in a workspace stays private.
        let root = self.roots.iter().find(|root| within(root) && private.as_ref().is_none_or(|p| root.starts_with(p)));
        if let Some(root) = root {
            let is_control = |name: &std::ffi::OsStr| CONTROL_FOLDERS.iter().any(|c| name.eq_ignore_ascii_case(c));
            let linked = || CONTROL_FOLDERS.iter().any(|name| within(&resolve(&root.join(name))));
            let control = path.iter().skip(root.iter().count()).any(is_control) || linked();
            return if control { Place::Control } else { Place::Workspace };
        }
        if self.readable.iter().any(within) || self.expand(&KNOWN.sources).any(|folder| within(&folder)) {
            Place::Readable
        } else if private.is_some() || self.expand(&KNOWN.private).any(|folder| within(&folder)) {
            Place::Hidden
        } else if self.temporary.iter().any(within) && !self.lasting_temporary().any(|folder| within(&folder)) {
            Place::Temporary
        } else {
            Place::Outside
        }
    }

    /// Whether the shell may find this program in the workspace, where the model can write it.
    pub fn is_local_program(&self, name: &str) -> bool {
        self.search_path.iter().any(|folder| {
            (folder.is_relative() || self.in_workspace(folder)) && self.roots[0].join(folder).join(name).exists()
        })
    }

    /// Whether a folder of the workspace is on `PATH` and holds a stand-in for a helper such as `ssh`.
    pub fn has_local_helpers(&self) -> bool {
        let local = self.search_path.iter().filter(|folder| folder.is_relative() || self.in_workspace(folder));
        local.filter_map(|folder| self.roots[0].join(folder).read_dir().ok()).flatten().flatten().any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
            let shadows = ["/bin", "/usr/bin"].iter().any(|folder| Path::new(folder).join(&name).is_file());
            // Every virtual environment has its own Python.
            starts(&["git-", "docker-", "kubectl-", "gh-"]) || (shadows && !starts(&["py", "pip"]))
        })
    }

    /// A program on `PATH` that the model cannot have written.
    pub fn trusted_program(&self, name: &str) -> Option<PathBuf> {
        let writable = |path: &Path| self.in_workspace(&resolve(path)) && !self.workspace_is_too_wide();
        let folders = self.search_path.iter().filter(|folder| folder.is_absolute());
        let found = which::which_in_global(name, std::env::join_paths(folders).ok()).ok()?;
        found.into_iter().find(|program| !writable(program) && !program.parent().is_some_and(writable))
    }

    /// For people: relative to the workspace where it is inside.
    pub fn show(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.roots[0]).ok().filter(|relative| !relative.as_os_str().is_empty());
        relative.unwrap_or(path).display().to_string()
    }
}

/// Follows the symlinks in an absolute path. A loop of links leads nowhere, so it is kept as written.
pub fn resolve(path: &Path) -> PathBuf {
    paths::resolve(Path::new(""), path).unwrap_or_else(|_| path.to_owned())
}
