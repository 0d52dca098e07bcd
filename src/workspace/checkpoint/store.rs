//! The journal and the packs together, changed only in transactions under one lock.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::journal::Journal;
use super::layout::Layout;
use super::ledger::Ledger;
use super::packs;
use super::record::{ContentId, Record};
use crate::store::{create_private_dir, private_options};
use crate::t;

/// Long enough for another instance's first checkpoint; one that is suspended must not hold us for ever.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
pub const LOCK_FILE: &str = "lock";

pub struct Store {
    pub layout: Layout,
    pub ledger: Ledger,
    pub journal: Journal,
    writer: Option<packs::Writer>,
    /// How much may still be written before the size of all stores is measured again.
    pub allowance: u64,
    /// Whether the ledger has been read afresh since the last scan.
    pub reloaded: bool,
}

impl Store {
    pub fn new(layout: Layout) -> Self {
        let (ledger, journal) = Default::default();
        Self { layout, ledger, journal, writer: None, allowance: 0, reloaded: true }
    }

    /// Runs `work` on an up-to-date ledger and commits what it records. After a failure, what was not committed
    /// is gone from memory too.
    pub fn transact<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let lock = lock(&self.layout.store).map_err(|error| self.explain(error.into()))?;
        let attempt = || {
            self.catch_up()?;
            let value = work(self)?;
            self.commit(false)?;
            Ok(value)
        };
        let result = { attempt }();
        if result.is_err() {
            (self.ledger, self.journal) = Default::default();
            self.writer.take().map(packs::Writer::abandon);
        }
        let _ = lock.unlock();
        result.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        match error.downcast::<io::Error>() {
            Ok(cause) => anyhow!(t!("undo.store_failed", path = self.layout.store.display(), cause = cause)),
            Err(explained) => explained,
        }
    }

    fn catch_up(&mut self) -> io::Result<()> {
        if self.journal.catch_up(&self.layout.store, &mut self.ledger)? {
            // After a power cut the journal may name bytes that never reached their pack.
            let sizes = packs::sizes(&self.layout.store)?;
            let count = self.ledger.contents.len();
            self.ledger.contents.retain(|_, at| sizes.get(&at.pack) >= Some(&u64::from(at.offset + at.len)));
            self.ledger.unsettle_lost_files();
            if self.ledger.contents.len() < count {
                self.journal.rewrite(&self.layout.store, &self.ledger)?;
            }
            self.reloaded = true;
        }
        Ok(())
    }

    pub fn record(&mut self, record: Record) {
        self.journal.push(&record);
        self.ledger.apply(record);
    }

    /// `durable`: it also survives a power cut, which matters just before something is destroyed.
    pub fn commit(&mut self, durable: bool) -> io::Result<()> {
        if let Some(writer) = &mut self.writer {
            writer.flush()?;
        }
        if durable {
            for pack in packs::sizes(&self.layout.store)?.into_keys() {
                File::options().write(true).open(packs::path(&self.layout.store, pack))?.sync_data()?;
            }
        }
        let written = self.journal.commit(&self.layout.store, durable)?;
        self.allowance = self.allowance.saturating_sub(written);
        self.writer = None;
        Ok(())
    }

    /// `None` when `source` could not be read.
    pub fn save(&mut self, source: impl Read) -> io::Result<Option<ContentId>> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => self.writer.insert(packs::Writer::new(&self.layout.store, self.ledger.last_pack)?),
        };
        let Some((content, location)) = writer.append(source)? else { return Ok(None) };
        if self.ledger.contents.contains_key(&content) {
            writer.rewind(location.offset.into())?;
        } else {
            self.allowance = self.allowance.saturating_sub(location.len.into());
            self.record(Record::Stored(content, location));
        }
        Ok(Some(content))
    }

    /// Only what has been committed can be copied.
    pub fn copy(&self, content: ContentId, target: &mut impl Write) -> io::Result<()> {
        let location = self.ledger.contents.get(&content).ok_or_else(|| io::Error::other(t!("undo.expired")))?;
        packs::copy(packs::open(&self.layout.store, *location)?, content, target)
    }

    pub fn read(&self, content: ContentId) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(content, &mut bytes).map(|()| bytes)
    }
}

fn lock(folder: &Path) -> io::Result<File> {
    create_private_dir(folder)?;
    let file = private_options().write(true).create(true).open(folder.join(LOCK_FILE))?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(_) if started.elapsed() > LOCK_PATIENCE => return Err(io::Error::other(t!("undo.store_busy"))),
            Err(_) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}
