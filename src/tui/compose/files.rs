//! Finds files for the `@` menu on a thread of its own, which ends, and frees its list, when the menu closes.

use std::path::PathBuf;
use std::sync::mpsc::{self, TryRecvError};
use std::time::{Duration, Instant};

use super::Ranker;
use crate::tui::work::{Done, Reporter};
use crate::workspace::walk::walker;

const MAX_FILES: usize = 500_000;
const MAX_MATCHES: usize = 50;
/// While a large tree is still being walked, the matches so far are reported this often.
const WALK_SLICE: Duration = Duration::from_millis(40);

/// Send it each query; only the newest is answered.
pub fn start_finder(root: PathBuf, reporter: Reporter) -> mpsc::Sender<String> {
    let (sender, queries) = mpsc::channel();
    std::thread::spawn(move || {
        let files =
            walker(&root).build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        let relative = files.filter_map(|entry| Some(entry.path().strip_prefix(&root).ok()?.to_str()?.into()));
        let mut walk = relative.take(MAX_FILES).peekable();
        let (mut paths, mut ranker) = (Vec::<Box<str>>::new(), Ranker::for_paths());
        let Ok(mut query): Result<String, _> = queries.recv() else { return };
        loop {
            let (started, known) = (Instant::now(), paths.len());
            while let Some(path) = walk.next_if(|_| started.elapsed() < WALK_SLICE) {
                paths.push(path);
            }
            if paths.len() > known {
                paths.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
            }
            let best = ranker.rank(&query, paths.iter()).into_iter().take(MAX_MATCHES);
            reporter.report(Done::Files {
                query: query.clone(),
                paths: best.map(|index| (&*paths[index]).into()).collect(),
            });
            let next = if walk.peek().is_some() { queries.try_recv() } else { queries.recv().map_err(Into::into) };
            match next {
                Ok(next) => query = queries.try_iter().last().unwrap_or(next),
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return,
            }
        }
    });
    sender
}
