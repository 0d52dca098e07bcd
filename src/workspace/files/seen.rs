//! What one context has read, by content, so that a mere `touch` changes nothing.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Result, bail};

use super::{Document, Excerpt};

#[derive(Default)]
pub struct Seen(Mutex<HashMap<PathBuf, Sighting>>);

struct Sighting {
    digest: blake3::Hash,
    ranges: Vec<Range<usize>>,
    whole: bool,
    /// The read that made it whole is in the reply being run, so the model has not had its result.
    unsent: bool,
}

impl Seen {
    pub fn read(&self, path: &Path, excerpt: &Excerpt) {
        let Some(digest) = excerpt.digest else { return };
        let mut seen = self.0.lock().unwrap();
        let earlier = seen.remove(path).filter(|sighting| sighting.digest == digest);
        let mut sighting = earlier.unwrap_or(Sighting { digest, ranges: Vec::new(), whole: false, unsent: false });
        if !excerpt.long_lines_cut {
            sighting.ranges.push(excerpt.lines.clone());
        }
        sighting.ranges.sort_by_key(|range| range.start);
        let reached =
            sighting.ranges.iter().fold(0, |end, range| if range.start <= end { end.max(range.end) } else { end });
        if !sighting.whole && Some(reached) == excerpt.total_lines {
            (sighting.whole, sighting.unsent) = (true, true);
        }
        seen.insert(path.to_owned(), sighting);
    }

    /// After the model's own change. `whole`: it wrote every line.
    pub fn wrote(&self, path: &Path, bytes: &[u8], whole: bool) {
        let mut seen = self.0.lock().unwrap();
        let (whole, unsent) = match seen.get(path) {
            Some(earlier) if !whole => (earlier.whole, earlier.unsent),
            _ => (whole, false),
        };
        seen.insert(path.to_owned(), Sighting { digest: blake3::hash(bytes), ranges: Vec::new(), whole, unsent });
    }

    /// Opens a file that is about to be changed, if it still is what the model read. `whole`: every line will go.
    pub fn open_unchanged(&self, path: &Path, whole: bool) -> Result<Document> {
        let document = Document::open(path)?;
        let digest = blake3::hash(document.bytes());
        match self.0.lock().unwrap().get(path) {
            _ if document.bytes().is_empty() => {}
            None => bail!("you have not read it. Call read_file first"),
            Some(sighting) if sighting.digest != digest => bail!("it has changed since you read it. Read it again"),
            Some(sighting) if whole && !sighting.whole => {
                bail!("not all of it is in your context. Read it whole, or change a passage with edit_file")
            }
            Some(sighting) if whole && sighting.unsent => {
                bail!("you wrote this before you saw the result of read_file. Look at that, then write it again")
            }
            Some(_) => {}
        }
        Ok(document)
    }

    /// The model has had every result so far.
    pub fn sent(&self) {
        self.0.lock().unwrap().values_mut().for_each(|sighting| sighting.unsent = false);
    }

    /// Older results have left the context, so a whole file written now would be written from a summary of it.
    pub fn fade(&self, newest_stay: bool) {
        for sighting in self.0.lock().unwrap().values_mut().filter(|sighting| !(newest_stay && sighting.unsent)) {
            (sighting.whole, sighting.ranges) = (false, Vec::new());
        }
    }

    pub fn forget_file(&self, path: &Path) {
        self.0.lock().unwrap().remove(path);
    }

    pub fn forget(&self) {
        self.0.lock().unwrap().clear();
    }
}
