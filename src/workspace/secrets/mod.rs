//! Which files hold secrets, and the blanking of secret values.

mod redactor;

mod values;

use std::collections::{BTreeSet, HashMap};
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

pub use redactor::{MARKER, Redactor};

use serde::Deserialize;
pub use values::holds_credential;

use super::finder::Finder;
use super::paths::real;
use super::platform::{self, Stamp};
use crate::config::{ModelSettings, Settings};

const MAX_FOLDERS: usize = 50_000;

/// `assets/safety/secrets.toml`, where each field is explained.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    files: Vec<String>,
    paths: Vec<String>,
    folders: Vec<String>,
    public_parts: Vec<String>,
    public_files: Vec<String>,
    secret_words: Vec<String>,
    plain_words: Vec<String>,
    placeholders: Vec<String>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../../../assets/safety/secrets.toml")).expect("a valid table"));

/// `pattern` has at most one `*`. Searches ask this of every file, so it allocates nothing.
fn fits(pattern: &str, text: &[u8]) -> bool {
    let (start, end) = match pattern.split_once('*') {
        Some((start, end)) if text.len() >= start.len() + end.len() => (start.as_bytes(), end.as_bytes()),
        _ => return text.eq_ignore_ascii_case(pattern.as_bytes()),
    };
    text[..start.len()].eq_ignore_ascii_case(start) && text[text.len() - end.len()..].eq_ignore_ascii_case(end)
}

/// Judged by the path alone: `.env`, private keys, credential stores; not `.env.example`.
pub fn is_secret_file(path: &Path) -> bool {
    let Some(name) = path.file_name().map(|name| name.as_encoded_bytes()) else { return false };
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    let in_hidden_folder = || {
        TABLE.folders.iter().any(|known| folder == known.as_str()) || TABLE.paths.iter().any(|end| path.ends_with(end))
    };
    let is_public = |part: &[u8]| TABLE.public_parts.iter().any(|public| fits(public, part));
    let may_be_hidden = folder.as_encoded_bytes().starts_with(b".") || folder.len() <= "gcloud".len();
    (TABLE.files.iter().any(|pattern| fits(pattern, name)) || (may_be_hidden && in_hidden_folder()))
        && !TABLE.public_files.iter().any(|pattern| fits(pattern, name))
        && !name.split(|byte| b".-_".contains(byte)).any(is_public)
}

pub struct Secrets {
    model: ModelSettings,
    keys: OnceLock<Mutex<(BTreeSet<String>, Redactor)>>,
    found: Mutex<Found>,
}

struct Found {
    finder: Finder,
    /// The secret files, as of when each was read.
    read: HashMap<PathBuf, Stamp>,
    /// A value stays secret when its file is moved or removed.
    values: BTreeSet<String>,
    redactor: Option<Redactor>,
}

impl Secrets {
    /// Does no I/O.
    pub fn new(settings: &Settings) -> Self {
        let is_secret =
            |entry: &DirEntry| !entry.file_type().is_ok_and(|kind| kind.is_dir()) && is_secret_file(&entry.path());
        let finder = Finder::new(&settings.roots, &[], MAX_FOLDERS, is_secret);
        let found = Found { finder, read: HashMap::new(), values: BTreeSet::new(), redactor: None };
        Self { model: settings.model.clone(), keys: OnceLock::new(), found: Mutex::new(found) }
    }

    fn model_keys(&self) -> MutexGuard<'_, (BTreeSet<String>, Redactor)> {
        let keys = self.keys.get_or_init(|| {
            let from_environment = self.model.key_variables().into_iter().filter_map(|name| std::env::var(name).ok());
            let keys = from_environment.chain(self.model.saved_keys.values().cloned());
            let keys: BTreeSet<_> = keys.map(|key| key.trim().to_owned()).filter(|key| values::is_long(key)).collect();
            Mutex::new((keys.clone(), Redactor::new(keys)))
        });
        keys.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a key that the user enters while the program runs.
    pub fn add_key(&self, key: &str) {
        let (keys, redactor) = &mut *self.model_keys();
        if values::is_long(key) && keys.insert(key.to_owned()) {
            *redactor = Redactor::new(keys.clone());
        }
    }

    /// Blanks model keys only. For all that is saved or logged, and for files that the user let the model read.
    pub fn keys(&self) -> Redactor {
        self.model_keys().1.clone()
    }

    /// Blanks model keys, secret-named variables and the values in the workspace's secret files. Runs for most
    /// calls, so it is quick when nothing has changed. May block.
    pub fn all(&self) -> Redactor {
        let found = &mut *self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let known = found.values.len();
        if found.redactor.is_none() {
            found.values.extend(values::in_environment());
        }
        found.values.extend(self.model_keys().0.iter().cloned());
        let now = platform::now();
        for file in found.finder.search() {
            let Ok(stat) = platform::stat(&real(&file)) else { continue };
            if !found.read.insert(file.clone(), stat.stamp(now)).is_some_and(|earlier| stat.matches(earlier, now)) {
                found.values.extend(values::in_file(&file));
            }
        }
        found.redactor.take_if(|_| found.values.len() != known);
        found.redactor.get_or_insert_with(|| Redactor::new(found.values.clone())).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_files_are_told_by_their_path() {
        let secret =
            ".env a/.env.local .ENV prod.env id_rsa tls/server.key .npmrc /h/.ssh/work /h/.config/gh/hosts.yml";
        let plain = ".env.example .env.local.sample id_rsa.pub src/env.rs secrets.rs environment.yml config cacert.pem";
        let secret = format!("{secret} ca.key ca-key.pem cert.key .env.ca .env.public ts-api.env dist.env");
        assert_eq!(secret.split(' ').find(|path| !is_secret_file(Path::new(path))), None);
        assert_eq!(plain.split(' ').find(|path| is_secret_file(Path::new(path))), None);
    }
}
