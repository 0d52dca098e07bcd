//! What the journal holds. It is stored by position, so fields never change and new variants go last.
//!
//! A path is relative to the working folder where it is inside, and absolute elsewhere.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::protocol::ChangeKind;
use crate::workspace::platform::{self, Stamp};

/// The first half of the content's BLAKE3 hash.
pub type ContentId = [u8; 16];
pub type StepId = u64;

#[derive(Debug, Serialize, Deserialize)]
pub enum Record {
    Stored(ContentId, Location),
    Seen(#[serde(with = "self")] PathBuf, Known),
    Opened(StepId, Step),
    Changed(Change),
    Closed(StepId),
    Marked { steps: Vec<StepId>, undone: bool },
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Location {
    pub pack: u32,
    pub offset: u32,
    pub len: u32,
}

/// What a path held when it was last looked at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub state: State,
    pub stamp: Stamp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum State {
    #[default]
    Absent,
    File {
        content: ContentId,
        mode: u32,
    },
    Link {
        target: ContentId,
    },
    Folder {
        mode: u32,
    },
    /// `version` tells a rewritten file from an untouched one.
    Unsaved {
        why: Why,
        version: u64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Why {
    TooLarge,
    Unreadable,
    Skipped,
    Special,
}

impl State {
    pub const fn unsaved(why: Why) -> Self {
        Self::Unsaved { why, version: 0 }
    }

    pub fn content(self) -> Option<ContentId> {
        match self {
            Self::File { content, .. } | Self::Link { target: content } => Some(content),
            _ => None,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub fn is_unsaved(self) -> bool {
        matches!(self, Self::Unsaved { .. })
    }

    /// Someone's work may be in it, and undo could not bring it back.
    pub fn is_gap(self) -> bool {
        matches!(self, Self::Unsaved { why: Why::TooLarge | Why::Unreadable, .. })
    }

    pub fn change_to(self, after: Self) -> ChangeKind {
        match (self, after) {
            (Self::Absent, _) => ChangeKind::Created,
            (_, Self::Absent) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }
}

/// One edit, command, stretch of background jobs or undo. While it is open, changes to `paths` are its work.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    pub turn: String,
    pub kind: Kind,
    pub paths: Vec<StoredPath>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// Claims exactly its paths.
    Edit,
    /// Claims all that is under its paths, as does a job.
    Command,
    Job,
    Undo(Vec<StepId>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub step: StepId,
    #[serde(with = "self")]
    pub path: PathBuf,
    pub before: State,
    pub after: State,
    pub doubt: Option<Doubt>,
}

/// Why a change may be the user's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Doubt {
    DuringJob,
    AfterKill,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredPath(#[serde(with = "self")] pub PathBuf);

/// As bytes, since serde refuses a path that is not UTF-8.
fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(OsStr::as_encoded_bytes(path.as_os_str()))
}

fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    <&[u8]>::deserialize(deserializer).map(platform::path_from_bytes)
}
