//! The saved conversations of one workspace.

use std::fs::{DirEntry, File};
use std::io::{BufRead, BufReader, Read};
use std::time::SystemTime;

use anyhow::{Result, bail};

use super::file::Header;
use crate::config::Settings;
use crate::t;

const MAX_HEADER_BYTES: u64 = 16 << 10;

pub struct Listed {
    pub id: String,
    pub title: String,
    changed: SystemTime,
}

impl Listed {
    /// When it last changed, in local time.
    pub fn date(&self) -> String {
        let time = jiff::Timestamp::try_from(self.changed).unwrap_or_default();
        time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
    }
}

/// Newest first.
pub fn list(settings: &Settings) -> Vec<Listed> {
    let files = super::folder(settings).read_dir().into_iter().flatten().flatten();
    let mut listed: Vec<Listed> = files.filter_map(|file| describe(&file)).collect();
    listed.sort_by(|a, b| (b.changed, &b.id).cmp(&(a.changed, &a.id)));
    listed
}

fn describe(file: &DirEntry) -> Option<Listed> {
    let id = file.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned();
    let file = File::open(file.path()).ok()?;
    let mut line = String::new();
    BufReader::with_capacity(1024, (&file).take(MAX_HEADER_BYTES)).read_line(&mut line).ok()?;
    let header: Header = serde_json::from_str(&line).ok()?;
    Some(Listed { id, title: header.title, changed: file.metadata().ok()?.modified().ok()? })
}

/// The id of the one conversation whose id contains `part`, or of the newest.
pub fn find(settings: &Settings, part: Option<&str>) -> Result<String> {
    let mut matches = list(settings).into_iter().filter(|listed| listed.id.contains(part.unwrap_or_default()));
    match (matches.next(), part) {
        (None, None) => bail!(t!("agent.no_conversations")),
        (None, Some(part)) => bail!(t!("agent.no_such_conversation", id = part)),
        (Some(_), Some(part)) if matches.next().is_some() => bail!(t!("agent.several_conversations", id = part)),
        (Some(listed), _) => Ok(listed.id),
    }
}
