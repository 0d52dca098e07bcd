//! A spare of a git folder that the sandbox cannot protect. Objects never change, so they are hard links.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use same_file::Handle;

use super::snapshot::set_aside;
use crate::store;
use crate::workspace::platform::{self, Stamp};

pub struct Rescue {
    folder: PathBuf,
    spare: PathBuf,
    /// Held open, so that a new folder cannot get its identity.
    original: Option<Handle>,
    permissions: Option<fs::Permissions>,
    /// Each folder of objects, as of its last copy.
    copied: HashMap<PathBuf, Stamp>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn holds_objects(inner: &Path) -> bool {
    inner.iter().any(|name| name == "objects") && !inner.starts_with("refs") && !inner.starts_with("logs")
}

fn has_files(folder: &Path) -> bool {
    entries(folder).any(|entry| !entry.file_type().is_ok_and(|kind| kind.is_dir()) || has_files(&entry.path()))
}

/// Without the files of an operation in progress.
fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten().filter(|entry| {
        let name = entry.file_name();
        !name.as_encoded_bytes().ends_with(b".lock") && !name.as_encoded_bytes().starts_with(b"tmp_")
    })
}

fn duplicate(from: &Path, to: &Path, link: bool) -> io::Result<()> {
    if link && fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    let (mut source, mut copy) = (File::open(from)?, tempfile::NamedTempFile::new_in(to.parent().unwrap_or(to))?);
    let metadata = source.metadata()?;
    io::copy(&mut source, copy.as_file_mut())?;
    copy.as_file().set_modified(metadata.modified()?)?;
    copy.as_file().set_permissions(metadata.permissions())?;
    copy.persist(to).map(drop).map_err(|failure| failure.error)
}

impl Rescue {
    pub fn new(folder: &Path, store: &Path) -> Self {
        let name = blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex();
        let spare = store.join("git-spare").join(&name[..16]);
        Self { folder: folder.to_owned(), spare, original: None, permissions: None, copied: HashMap::new() }
    }

    pub fn update(&mut self) -> io::Result<()> {
        self.original = Some(Handle::from_path(&self.folder)?);
        self.permissions = Some(self.folder.metadata()?.permissions());
        self.copy(Path::new(""))
    }

    fn is_unchanged(&self, inner: &Path) -> bool {
        let matches =
            |stamp| platform::stat(&self.folder.join(inner)).is_ok_and(|stat| stat.matches(stamp, platform::now()));
        self.copied.get(inner).copied().is_some_and(matches)
    }

    fn copy(&mut self, inner: &Path) -> io::Result<()> {
        if self.is_unchanged(inner) {
            return Ok(());
        }
        let (from, to, objects) = (self.folder.join(inner), self.spare.join(inner), holds_objects(inner));
        let now = platform::now();
        let mut stamp = platform::stat(&from).ok().filter(|_| objects).map(|stat| stat.stamp(now));
        store::create_private_dir(&to)?;
        let mut spares: HashMap<_, _> = entries(&to).map(|entry| (entry.file_name(), entry)).collect();
        for entry in entries(&from) {
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let mut spare = spares.remove(&name);
            if let Some(other_kind) = spare.take_if(|spare| spare.file_type().is_ok_and(|other| other != kind)) {
                remove(&other_kind.path())?;
            }
            let version = |entry: &fs::DirEntry| entry.metadata().ok().map(|data| (data.len(), data.modified().ok()));
            if kind.is_dir() {
                stamp = None;
                self.copy(&inner.join(name))?;
            } else if kind.is_file() && spare.is_none_or(|spare| !objects && version(&spare) != version(&entry)) {
                // The user's own git may remove a file at any moment.
                duplicate(&entry.path(), &to.join(name), objects)
                    .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
            }
        }
        spares.values().try_for_each(|gone| remove(&gone.path()))?;
        self.copied.extend(stamp.map(|stamp| (inner.to_owned(), stamp)));
        Ok(())
    }

    /// Brings back what was wiped, and says whether anything was. No file but a damaged object is replaced, so a
    /// commit that the user has made meanwhile stays.
    pub fn recover(&mut self, aside: &Path) -> io::Result<bool> {
        // A command may have locked us out, to keep what it planted.
        if let (Some(original), Some(permissions)) = (&self.original, &self.permissions)
            && original.as_file().metadata()?.permissions() != *permissions
        {
            original.as_file().set_permissions(permissions.clone())?;
        }
        if self.folder.is_symlink() || Handle::from_path(&self.folder).ok() != self.original {
            set_aside(&self.folder, aside)?;
        }
        let lost = |name: &str| self.spare.join(name).exists() && !self.folder.join(name).exists();
        let no_refs = !has_files(&self.folder.join("refs")) && !self.folder.join("packed-refs").exists();
        let had_refs = || has_files(&self.spare.join("refs")) || lost("packed-refs");
        let repacked = || {
            let spare = self.spare.join("objects/pack");
            entries(&self.folder.join("objects/pack")).any(|pack| !spare.join(pack.file_name()).exists())
        };
        let refilled = if lost("HEAD") || lost("refs") || (no_refs && had_refs()) {
            self.refill(Path::new(""))?
        } else {
            self.spare.join("objects").exists() && !repacked() && self.refill(Path::new("objects"))?
        };
        self.original = Some(Handle::from_path(&self.folder)?);
        Ok(refilled)
    }

    fn refill(&self, inner: &Path) -> io::Result<bool> {
        if self.is_unchanged(inner) {
            return Ok(false);
        }
        let folder = self.folder.join(inner);
        // We are not confined, so a link planted here must not lead our writes elsewhere.
        if folder.is_symlink() {
            return Ok(false);
        }
        fs::create_dir_all(&folder)?;
        let mut refilled = false;
        for entry in entries(&self.spare.join(inner)) {
            let name = entry.file_name();
            if entry.file_type()?.is_dir() {
                refilled |= self.refill(&inner.join(name))?;
            } else if folder.join(&name).symlink_metadata().is_err() || is_damaged(inner, &entry, &folder.join(&name)) {
                duplicate(&entry.path(), &folder.join(name), holds_objects(inner))?;
                refilled = true;
            }
        }
        Ok(refilled)
    }
}

/// An object's name fixes its content, so one that differs was rewritten, as by a `sed -i` over every file.
fn is_damaged(inner: &Path, spare: &fs::DirEntry, object: &Path) -> bool {
    let is_loose = inner.file_name().is_some_and(|name| name.len() == 2);
    let is_packed = object.extension().is_some_and(|end| end == "pack" || end == "idx");
    let size = |path: &Path| path.metadata().ok().filter(fs::Metadata::is_file).map(|data| data.len());
    let digest = |path: &Path| Some(blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize());
    let spare = &spare.path();
    holds_objects(inner)
        && (is_loose || is_packed)
        && (size(spare) != size(object) || (modified(spare) != modified(object) && digest(spare) != digest(object)))
}

fn remove(path: &Path) -> io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}
