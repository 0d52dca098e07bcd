//! A copy in memory of a few small files, and the way back to it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::store;

const MAX_FILE_BYTES: u64 = 32 << 20;

#[derive(PartialEq)]
pub enum Snapshot {
    Absent,
    File(Vec<u8>, Permissions),
    Link(PathBuf),
    Folder(BTreeMap<OsString, Snapshot>, Permissions),
    /// Too large, unreadable or special, with its size.
    Other(u64),
}

impl Snapshot {
    pub fn of(path: &Path) -> Self {
        let Ok(metadata) = path.symlink_metadata() else { return Self::Absent };
        let read = || match metadata.file_type() {
            kind if kind.is_symlink() => path.read_link().map(Self::Link),
            kind if kind.is_dir() => {
                let entries = path.read_dir()?.flatten().map(|entry| (entry.file_name(), Self::of(&entry.path())));
                Ok(Self::Folder(entries.collect(), metadata.permissions()))
            }
            kind if kind.is_file() && metadata.len() <= MAX_FILE_BYTES => {
                Ok(Self::File(fs::read(path)?, metadata.permissions()))
            }
            _ => Err(io::ErrorKind::Unsupported.into()),
        };
        read().unwrap_or(Self::Other(metadata.len()))
    }

    /// Makes `path` as it was, and lists what differed. What was there instead goes to `aside`.
    pub fn put_back(&self, path: &Path, aside: &Path, changed: &mut Vec<PathBuf>) -> io::Result<()> {
        if let (Self::Folder(entries, permissions), Ok(now)) = (self, path.symlink_metadata())
            && now.is_dir()
        {
            if now.permissions() != *permissions {
                fs::set_permissions(path, permissions.clone())?;
            }
            let names = path.read_dir()?.flatten().map(|entry| entry.file_name()).chain(entries.keys().cloned());
            return names.collect::<BTreeSet<_>>().iter().try_for_each(|name| {
                entries.get(name).unwrap_or(&Self::Absent).put_back(&path.join(name), &aside.join(name), changed)
            });
        }
        let now = Self::of(path);
        if now == *self || (path.ends_with("config") && self.differs_only_in_branches(&now)) {
            return Ok(());
        }
        changed.push(path.to_owned());
        set_aside(path, aside)?;
        self.write(path)
    }

    /// The user's own `git switch` or `git push -u` writes these while a command runs, and they name no program.
    fn differs_only_in_branches(&self, other: &Self) -> bool {
        static BRANCH: LazyLock<Regex> = LazyLock::new(|| {
            let section =
                r#"(?m-u)^\[branch "[\w./-]+"\]\n(\t(remote = [\w-]+|(merge|rebase|vscode-merge-base) = [\w./-]+)\n)+"#;
            Regex::new(section).expect("a valid pattern")
        });
        let (Self::File(one, _), Self::File(other, _)) = (self, other) else { return false };
        one != other && BRANCH.replace_all(one, b"") == BRANCH.replace_all(other, b"")
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Absent | Self::Other(_) => Ok(()),
            Self::File(content, permissions) => {
                store::write_private(path, content)?;
                fs::set_permissions(path, permissions.clone())
            }
            #[cfg(unix)]
            Self::Link(target) => std::os::unix::fs::symlink(target, path),
            #[cfg(not(unix))]
            Self::Link(_) => Err(io::ErrorKind::Unsupported.into()),
            Self::Folder(entries, permissions) => {
                fs::create_dir_all(path)?;
                entries.iter().try_for_each(|(name, entry)| entry.write(&path.join(name)))?;
                fs::set_permissions(path, permissions.clone())
            }
        }
    }
}

/// Takes `path` away without losing it: it may be the user's own change.
pub fn set_aside(path: &Path, aside: &Path) -> io::Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    store::create_private_dir(aside.parent().unwrap_or(aside))?;
    #[cfg(unix)]
    if metadata.is_dir() {
        // Moving a folder takes the right to write to it.
        fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    }
    fs::rename(path, aside).or_else(|_| {
        Snapshot::of(path).write(aside)?;
        if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    })
}
