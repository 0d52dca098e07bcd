//! Shows other instances that a step is still running, and after a kill, until when it ran.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use super::record::StepId;
use crate::store::private_options;
use crate::workspace::platform::nanoseconds;

const EXTENSION: &str = "lease";
const HEARTBEAT: Duration = Duration::from_millis(100);

/// A locked file. The system unlocks it when we die, however that happens.
pub struct Lease {
    pub step: StepId,
    file: File,
    /// Dropping it stops the heartbeat.
    _beating: Option<mpsc::Sender<()>>,
}

impl Lease {
    pub fn take(folder: &Path, step: StepId, heartbeat: bool) -> io::Result<Self> {
        let file = private_options().write(true).create(true).truncate(true).open(path(folder, step))?;
        file.try_lock()?;
        let (beating, stopped) = mpsc::channel();
        if heartbeat {
            let file = file.try_clone()?;
            std::thread::Builder::new().spawn(move || {
                while stopped.recv_timeout(HEARTBEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                    let _ = file.set_modified(SystemTime::now());
                }
            })?;
        }
        Ok(Self { step, file, _beating: heartbeat.then_some(beating) })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Closing is not enough while the heartbeat, or a child between fork and exec, shares the file.
        let _ = self.file.unlock();
    }
}

pub fn path(folder: &Path, step: StepId) -> PathBuf {
    folder.join(format!("{step}.{EXTENSION}"))
}

pub fn is_held(path: &Path) -> bool {
    let is_locked = |file: File| file.try_lock_shared().is_err();
    path.extension().is_some_and(|extension| extension == EXTENSION) && File::open(path).is_ok_and(is_locked)
}

/// `None` while the step runs; else the latest time at which it can have been running.
pub fn lapsed_at(folder: &Path, step: StepId) -> Option<i64> {
    let path = path(folder, step);
    let last_beat = || path.metadata().and_then(|metadata| metadata.modified());
    (!is_held(&path)).then(|| last_beat().map_or(0, |time| nanoseconds(time + 2 * HEARTBEAT)))
}
