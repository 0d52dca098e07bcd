//! What `stat` says about a file, and the few other file operations that differ between systems.

use std::time::{Duration, SystemTime};

pub use system::*;

/// A digest of what `stat` says. While it stays the same, so does the content.
pub type Stamp = u64;
/// Matches nothing: the file was so fresh that another write might leave its times as they are.
pub const UNSETTLED: Stamp = 0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FileKind {
    File,
    Link,
    Folder,
    #[cfg_attr(not(unix), allow(dead_code))]
    Special,
}

/// Times are nanoseconds since 1970.
#[derive(Debug, Clone, Copy)]
pub struct Stat {
    pub kind: FileKind,
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    pub modified: i64,
    /// When content or metadata last changed. On Unix no program can set it back.
    pub changed: i64,
}

impl Stat {
    /// Stays the same across a rename or a new hard link.
    pub fn version(&self) -> u64 {
        [self.size, self.inode, self.modified as u64, self.mode.into()].into_iter().fold(0, mix)
    }

    /// `now` must be from before this was read.
    pub fn stamp(&self, now: i64) -> Stamp {
        let fresh = |time: i64| {
            let whole_seconds = time % 1_000_000_000 == 0;
            let tick = Duration::from_millis(if whole_seconds { 2_100 } else { 25 });
            u128::from(now.abs_diff(time)) < tick.as_nanos()
        };
        let unsettled = self.changed > now || fresh(self.changed) || fresh(self.modified);
        if unsettled { UNSETTLED } else { mix(self.version(), self.changed as u64) | 1 }
    }

    pub fn matches(&self, stamp: Stamp, now: i64) -> bool {
        stamp != UNSETTLED && stamp == self.stamp(now)
    }
}

/// Stamps are stored, so they cannot come from the standard hasher, which may differ between releases.
fn mix(digest: u64, value: u64) -> u64 {
    (digest ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

pub fn now() -> i64 {
    nanoseconds(SystemTime::now())
}

pub fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

#[cfg(unix)]
mod system {
    use std::ffi::OsStr;
    use std::fs::{File, Permissions};
    use std::io;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::PermissionsExt;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, FileType, Mode, OFlags};

    use super::{FileKind, Stat};

    pub use std::os::unix::fs::symlink;

    /// Looking names up in an open folder spares the kernel a walk of the whole path for each file.
    pub struct OpenFolder(OwnedFd);

    impl OpenFolder {
        pub fn new(path: &Path) -> io::Result<Self> {
            Ok(Self(open(path, OFlags::DIRECTORY)?))
        }

        pub fn stat(&self, name: &OsStr) -> io::Result<Stat> {
            Ok(convert(rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?))
        }
    }

    pub fn stat(path: &Path) -> io::Result<Stat> {
        Ok(convert(rustix::fs::lstat(path)?))
    }

    /// Neither follows a link nor waits for a pipe that has just taken the file's place.
    pub fn open_file(path: &Path) -> io::Result<File> {
        open(path, OFlags::NONBLOCK).map(File::from)
    }

    fn open(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
        Ok(rustix::fs::open(path, flags | OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?)
    }

    #[allow(clippy::unnecessary_cast, reason = "the widths differ between systems")]
    fn convert(stat: rustix::fs::Stat) -> Stat {
        let time = |seconds: i64, nanoseconds: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
        Stat {
            kind: match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile => FileKind::File,
                FileType::Symlink => FileKind::Link,
                FileType::Directory => FileKind::Folder,
                _ => FileKind::Special,
            },
            mode: stat.st_mode as u32 & 0o7777,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        std::fs::set_permissions(path, Permissions::from_mode(mode))
    }

    pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
        OsStr::from_bytes(bytes).into()
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::OsStr;
    use std::fs::File;
    use std::io;
    use std::path::{Path, PathBuf};

    use super::{FileKind, Stat, nanoseconds};

    pub use std::os::windows::fs::symlink_file as symlink;

    pub struct OpenFolder(PathBuf);

    impl OpenFolder {
        pub fn new(path: &Path) -> io::Result<Self> {
            Ok(Self(path.into()))
        }

        pub fn stat(&self, name: &OsStr) -> io::Result<Stat> {
            stat(&self.0.join(name))
        }
    }

    pub fn stat(path: &Path) -> io::Result<Stat> {
        let metadata = path.symlink_metadata()?;
        let kind = match metadata.file_type() {
            kind if kind.is_symlink() => FileKind::Link,
            kind if kind.is_dir() => FileKind::Folder,
            _ => FileKind::File,
        };
        let mode = if metadata.permissions().readonly() { 0o555 } else { 0o755 };
        let modified = nanoseconds(metadata.modified()?);
        Ok(Stat { kind, mode, size: metadata.len(), inode: 0, modified, changed: modified })
    }

    pub fn open_file(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        let mut permissions = path.metadata()?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        std::fs::set_permissions(path, permissions)
    }

    pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
        String::from_utf8_lossy(bytes).into_owned().into()
    }
}
