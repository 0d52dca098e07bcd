use std::ops::Range;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

/// Past this the diff is still right, only not the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

pub fn line_diff<'a>(old: &'a str, new: &'a str, patience: Duration) -> TextDiff<'a, 'a, str> {
    TextDiff::configure().timeout(patience).diff_lines(old, new)
}

pub fn unified_diff(path: &str, old: &str, new: &str) -> String {
    line_diff(old, new, PATIENCE).unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string()
}

/// Each stretch of bytes that differs: where it is in the old text, and where in the new.
pub fn changed_bytes(diff: &TextDiff<str>) -> Vec<(Range<usize>, Range<usize>)> {
    let (mut old_at, mut new_at, mut changed) = (0, 0, Vec::new());
    for operation in diff.ops() {
        let length = |left_out| {
            diff.iter_changes(operation)
                .filter(|change| change.tag() != left_out)
                .map(|change| change.value().len())
                .sum::<usize>()
        };
        let (old, new) = (old_at..old_at + length(ChangeTag::Insert), new_at..new_at + length(ChangeTag::Delete));
        (old_at, new_at) = (old.end, new.end);
        changed.extend((operation.tag() != similar::DiffTag::Equal).then_some((old, new)));
    }
    changed
}
