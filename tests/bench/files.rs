use serde_json::json;

use crate::measure::*;
use crate::support::model::{Model, Scripted, calls, says};
use crate::support::project::Project;

/// Times the last of `replies` through `-p`, and the keys while the screen plays them.
fn both_ways(label: &str, prepare: impl Fn() -> Project, replies: &[Scripted]) -> Figures {
    let script = || Model::start(replies.iter().cloned().chain([says(END)]));
    let (project, model) = (prepare(), script());
    let printed = project.print(&model, "go", &ROOMY).succeeded();
    assert!(!printed.stderr.contains('✗'), "{}", printed.stderr);
    let worst_key = worst_key_of_turn(&mut prepare().open(&script(), &ROOMY));
    figures([(&format!("{label}, ms"), rounds_ms(&model).pop().unwrap()), ("… worst key meanwhile, ms", worst_key)])
}

pub fn large(scale: usize) -> Figures {
    let mut rng = fastrand::Rng::with_seed(5);
    let read = |offset: usize| calls("read_file", json!({ "path": "file", "offset": offset, "limit": 100 }));
    let log = || {
        let project = Project::new();
        project.shell(&format!(
            "yes '2027-01-02 12:00:00 INFO request served in 12 ms.' | head -n {} > file",
            2_000_000 * scale
        ));
        project
    };
    let (source, module) = (code(&mut rng, 40_000 * scale), code(&mut rng, 1000 * scale));
    let edit = |old: &str, new: &str| {
        calls("edit_file", json!({ "path": "file", "old_text": old, "new_text": new, "replace_all": true }))
    };
    let mut rows = [
        both_ways("reading the end of a 100 MB / 1 GB log", log, &[read(2_000_000 * scale - 200)]),
        both_ways(
            "editing a 2 MB / 20 MB file",
            || Project::new().file("file", &source),
            &[read(1), edit("total_39999 =", "sum =")],
        ),
        both_ways(
            "an edit with a diff of 1,000 / 10,000 lines",
            || Project::new().file("file", &module),
            &[read(1), edit("fetch", "load")],
        ),
    ]
    .concat();
    let (project, model) = (Project::new(), Model::start([]));
    let (mut terminal, pasted) = (project.open(&model, &[]), code(&mut rng, 2100 * scale));
    rows.extend(figures([
        ("a paste of 100 KB / 1 MB, ms", ms(|| _ = terminal.paste(&pasted).wait_for("[paste"))),
        ("… key after it, ms", median(11, |_| key_ms(&mut terminal))),
    ]));
    rows
}
