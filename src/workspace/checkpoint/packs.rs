//! File contents, laid end to end in a few large files: a file for each would make the first checkpoint slow.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::record::{ContentId, Location};
use crate::store::private_options;
use crate::t;

/// A pack past this size takes nothing more.
const PACK_BYTES: u64 = 16 << 20;
const CHUNK_BYTES: u64 = 256 << 10;

pub fn path(folder: &Path, pack: u32) -> PathBuf {
    folder.join(format!("{pack}.pack"))
}

pub fn sizes(folder: &Path) -> io::Result<BTreeMap<u32, u64>> {
    let describe = |entry: std::fs::DirEntry| {
        Some((entry.file_name().to_str()?.strip_suffix(".pack")?.parse().ok()?, entry.metadata().ok()?.len()))
    };
    Ok(folder.read_dir()?.flatten().filter_map(describe).collect())
}

pub fn open(folder: &Path, location: Location) -> io::Result<impl Read + use<>> {
    let mut file = File::open(path(folder, location.pack))?;
    file.seek(SeekFrom::Start(location.offset.into()))?;
    Ok(file.take(location.len.into()))
}

/// Fails unless what was copied is really `content`.
pub fn copy(mut source: impl Read, content: ContentId, target: &mut impl Write) -> io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    let mut chunk = Vec::new();
    while source.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        hasher.update(&chunk);
        target.write_all(&chunk)?;
        chunk.clear();
    }
    if id(&hasher) == content { Ok(()) } else { Err(io::Error::other(t!("undo.damaged"))) }
}

fn id(hasher: &blake3::Hasher) -> ContentId {
    *hasher.finalize().as_bytes().first_chunk().expect("a hash is longer than an id")
}

/// Appends the contents of one commit.
pub struct Writer {
    folder: PathBuf,
    /// The pack and the length at which this commit began.
    start: (u32, u64),
    pack: u32,
    file: File,
    written: u64,
    buffer: Vec<u8>,
}

impl Writer {
    pub fn new(folder: &Path, pack: u32) -> io::Result<Self> {
        let file = private_options().write(true).create(true).open(path(folder, pack))?;
        let written = file.metadata()?.len();
        let buffer = Vec::with_capacity(2 * CHUNK_BYTES as usize);
        Ok(Self { folder: folder.into(), start: (pack, written), pack, file, written, buffer })
    }

    /// The outer error is the store's; `None` means that `source` could not be read.
    pub fn append(&mut self, mut source: impl Read) -> io::Result<Option<(ContentId, Location)>> {
        while self.end() >= PACK_BYTES {
            self.flush()?;
            *self = Self { start: self.start, ..Self::new(&self.folder, self.pack + 1)? };
        }
        let offset = self.end();
        let mut hasher = blake3::Hasher::new();
        loop {
            if self.buffer.len() as u64 >= CHUNK_BYTES {
                self.flush()?;
            }
            let Ok(read) = source.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.buffer) else {
                return self.rewind(offset).map(|()| None);
            };
            hasher.update(&self.buffer[self.buffer.len() - read..]);
            if (read as u64) < CHUNK_BYTES {
                let location = Location { pack: self.pack, offset: offset as u32, len: (self.end() - offset) as u32 };
                return Ok(Some((id(&hasher), location)));
            }
        }
    }

    /// Takes back what was appended from `offset` on.
    pub fn rewind(&mut self, offset: u64) -> io::Result<()> {
        if offset < self.written {
            self.file.set_len(offset)?;
            self.written = offset;
        }
        self.buffer.truncate((offset - self.written) as usize);
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.written))?;
        self.file.write_all(&self.buffer)?;
        self.written = self.end();
        self.buffer.clear();
        Ok(())
    }

    /// Gives the space back after a failure, so that we are not what keeps a disk full.
    pub fn abandon(self) -> io::Result<()> {
        let (first, len) = self.start;
        (first + 1..=self.pack).try_for_each(|pack| std::fs::remove_file(path(&self.folder, pack)))?;
        File::options().write(true).open(path(&self.folder, first))?.set_len(len)
    }

    fn end(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }
}
