//! Replaces a project's file whole or not at all.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::workspace::paths;

/// `path` is already resolved, so a symlink that led to it stays a symlink.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    if paths::resolve(Path::new(""), path)? != path {
        bail!("part of its path has just become a symbolic link");
    }
    let folder = path.parent().context("it is not a file")?;
    std::fs::create_dir_all(folder).context("its folder cannot be created")?;
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        bail!("it is read-only. Use chmod first if that is what the user wants");
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if existing.is_none() {
        // The umask then applies, as for any new file.
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut temporary = builder.prefix(".codelite-").tempfile_in(folder)?;
    temporary.write_all(bytes)?;
    let Some(existing) = existing else {
        temporary.persist_noclobber(path).map_err(|failure| failure.error)?;
        return Ok(());
    };
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        // Only root may give a file away; for anyone else the owner is already right or cannot be helped.
        let _ = std::os::unix::fs::fchown(temporary.as_file(), Some(existing.uid()), Some(existing.gid()));
        copy_attributes(path, temporary.as_file());
    }
    temporary.as_file().set_permissions(existing.permissions())?;
    temporary.as_file().sync_data()?;
    temporary.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}

/// They hold access lists and security labels. One that we may not set cannot be helped.
#[cfg(unix)]
fn copy_attributes(from: &Path, to: &std::fs::File) {
    use xattr::FileExt;
    for name in xattr::list(from).into_iter().flatten() {
        if let Ok(Some(value)) = xattr::get(from, &name) {
            let _ = to.set_xattr(name, &value);
        }
    }
}
