//! The append-only file of records, shared by every instance in a folder. A commit is one frame: whole or absent.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::ledger::Ledger;
use super::record::Record;
use crate::store::private_options;
use crate::t;

pub const FILE_NAME: &str = "journal";
const MAGIC: &[u8; 15] = b"codelite undo \n";
const VERSION: u8 = 1;
/// The magic, the version, and eight random bytes that change whenever the file is rewritten.
type Header = [u8; 24];
/// The length of a frame's records and their checksum.
const FRAME_HEADER: usize = 16;

#[derive(Default)]
pub struct Journal {
    header: Header,
    /// How much of the file the ledger reflects.
    len: u64,
    pending: Vec<u8>,
    /// Written since the file was last rewritten.
    pub records: usize,
}

impl Journal {
    /// Applies what other instances have appended. True when the ledger had to be built afresh.
    pub fn catch_up(&mut self, folder: &Path, ledger: &mut Ledger) -> io::Result<bool> {
        let file = open(folder)?;
        let size = file.metadata()?.len();
        let mut header = Header::default();
        if size >= header.len() as u64 {
            (&file).read_exact(&mut header)?;
        }
        if !header.starts_with(MAGIC) {
            *ledger = Ledger::default();
            return self.rewrite(folder, ledger).map(|()| true);
        }
        if header[MAGIC.len()] > VERSION {
            return Err(io::Error::other(t!("undo.store_newer")));
        }
        let afresh = header != self.header || size < self.len;
        if afresh {
            *ledger = Ledger::default();
            *self = Self { header, len: header.len() as u64, ..Self::default() };
        }
        (&file).seek(SeekFrom::Start(self.len))?;
        let mut reader = BufReader::new(&file);
        while let Some(frame) = read_frame(&mut reader, size - self.len)? {
            let mut rest = frame.as_slice();
            while !rest.is_empty() {
                let record;
                (record, rest) = postcard::take_from_bytes(rest).map_err(io::Error::other)?;
                ledger.apply(record);
                self.records += 1;
            }
            self.len += (FRAME_HEADER + frame.len()) as u64;
        }
        if self.len < size {
            // A kill or a full disk tore the last frame.
            file.set_len(self.len)?;
        }
        Ok(afresh)
    }

    pub fn push(&mut self, record: &Record) {
        self.pending.resize(self.pending.len().max(FRAME_HEADER), 0);
        postcard::to_io(record, &mut self.pending).expect("a record can be written to memory");
        self.records += 1;
    }

    /// Gives the number of bytes written.
    pub fn commit(&mut self, folder: &Path, durable: bool) -> io::Result<u64> {
        let before = self.len;
        if durable || !self.pending.is_empty() {
            let file = open(folder)?;
            self.write_frame(&file)?;
            if durable {
                file.sync_data()?;
            }
        }
        Ok(self.len - before)
    }

    pub fn rewrite(&mut self, folder: &Path, ledger: &Ledger) -> io::Result<()> {
        let draft = folder.join("journal.new");
        let mut file = private_options().write(true).create(true).truncate(true).open(&draft)?;
        let header = [MAGIC.as_slice(), &[VERSION], &fastrand::u64(..).to_le_bytes()].concat();
        file.write_all(&header)?;
        *self = Self { len: header.len() as u64, ..Self::default() };
        self.header.copy_from_slice(&header);
        if !ledger.listings.is_empty() || !ledger.steps.is_empty() {
            ledger.records().for_each(|record| self.push(&record));
            self.write_frame(&file)?;
            file.sync_data()?;
        }
        std::fs::rename(draft, folder.join(FILE_NAME))
    }

    fn write_frame(&mut self, mut file: &File) -> io::Result<()> {
        let mut frame = std::mem::take(&mut self.pending);
        let Some((header, records)) = frame.split_at_mut_checked(FRAME_HEADER) else { return Ok(()) };
        header[..8].copy_from_slice(&(records.len() as u64).to_le_bytes());
        header[8..].copy_from_slice(&blake3::hash(records).as_bytes()[..8]);
        file.seek(SeekFrom::Start(self.len))?;
        file.write_all(&frame)?;
        self.len += frame.len() as u64;
        Ok(())
    }
}

fn open(folder: &Path) -> io::Result<File> {
    private_options().read(true).write(true).create(true).open(folder.join(FILE_NAME))
}

/// `None` at the end, and for a frame that is not whole.
fn read_frame(reader: &mut impl Read, left: u64) -> io::Result<Option<Vec<u8>>> {
    let Some(room) = left.checked_sub(FRAME_HEADER as u64) else { return Ok(None) };
    let (mut len, mut checksum) = ([0; 8], [0; 8]);
    reader.read_exact(&mut len)?;
    reader.read_exact(&mut checksum)?;
    let len = u64::from_le_bytes(len);
    if len > room {
        return Ok(None);
    }
    let mut records = vec![0; len as usize];
    reader.read_exact(&mut records)?;
    Ok(blake3::hash(&records).as_bytes().starts_with(&checksum).then_some(records))
}
