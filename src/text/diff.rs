use std::time::Duration;

/// Past this the diff is still right, only not the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

pub fn unified_diff(path: &str, old: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string()
}
