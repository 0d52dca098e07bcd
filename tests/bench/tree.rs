use serde_json::json;

use crate::measure::*;
use crate::support::model::{Model, Scripted, calls, runs, says};
use crate::support::project::Project;

fn planted(files: usize) -> Project {
    let (project, mut rng) = (Project::new().file(".gitignore", "*.tmp\n"), fastrand::Rng::with_seed(3));
    for file in 0..files {
        let lines = rng.usize(5..60);
        project.write(format!("pkg{}/part{}/unit_{file}.py", file / 1000, file / 25), code(&mut rng, lines));
    }
    project.shell("git init -q; sync");
    // A file written moments ago is read again at each checkpoint, in case it changed within one clock tick.
    std::thread::sleep(std::time::Duration::from_secs(3));
    project
}

pub fn discarded() -> std::path::PathBuf {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("discarded-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

/// The first round and the median of the nine after it, through `-p`.
fn rounds(project: &Project, call: impl Fn(usize) -> Scripted) -> (f64, f64) {
    let model = Model::start((0..10).map(call).chain([says(END)]));
    project.print(&model, "go", &ROOMY).succeeded();
    let rounds = rounds_ms(&model);
    (rounds[0], median(9, |round| rounds[round + 1]))
}

fn checkpoints(project: &Project) -> Figures {
    let (first, writing) = rounds(project, |round| runs(format!("echo {round} >> pkg0/part0/unit_1.py")));
    let (_, reading) = rounds(project, |_| runs("cat pkg0/part0/unit_1.py"));
    let (_, editing) =
        rounds(project, |round| calls("write_file", json!({ "path": format!("new{round}.py"), "content": "x" })));
    figures([
        ("first writing command, which copies the tree, ms", first),
        ("reading command, ms", reading),
        ("added by the checkpoint to a writing command, ms", writing - reading),
        ("`write_file`, ms", editing),
        ("`undo`, ms", ms(|| project.run(&["undo", "--yes"]).succeeded())),
    ])
}

pub fn usual(scale: usize) -> Figures {
    checkpoints(&planted(200 * scale))
}

pub fn large(scale: usize) -> Figures {
    let (project, model) = (planted(10_000 * scale), Model::answering(|_| says(END)));
    let fd = if which::which("fd").is_ok() { "fd" } else { "fdfind" };
    let peer = |script: &str| median(9, |_| ms(|| project.shell(script)));
    let mut rows = figures([
        ("start to first key, ms", start_ms(&project, &model, &[], "")),
        ("`-p` with no call, ms", median(5, |_| ms(|| project.print(&model, "go", &[]).succeeded()))),
        ("`search_code`, ms", rounds(&project, |_| calls("search_code", json!({ "pattern": r"k4242\d" }))).1),
        ("… ripgrep, ms", peer(r"rg -n 'k4242\d' .")),
        ("`find_files`, ms", rounds(&project, |_| calls("find_files", json!({ "pattern": "unit_*77.py" }))).1),
        ("… fd, ms", peer(&format!("{fd} -g 'unit_*77.py'"))),
    ]);
    let mut terminal = project.open(&model, &[]);
    rows.extend(figures([("`@` lists files, ms", ms(|| _ = terminal.send("@").wait_for("unit_")))]));
    let keys = "p3unit77".chars().map(|key| change_ms(&mut terminal, |terminal| _ = terminal.send(&key.to_string())));
    rows.extend(figures([("… its worst key, ms", keys.fold(0.0, f64::max))]));
    terminal.send(&"\x7f".repeat(7)).press("z").wait_until_gone("unit_");
    rows.extend(figures([(
        "… a new list when every file matches, ms",
        ms(|| _ = terminal.send("\x7f").wait_for("unit_")),
    )]));
    drop(terminal);

    rows.extend(checkpoints(&project));
    // Deleting this many files can take minutes, so it is left until the figures are out.
    std::fs::rename(&project.root, discarded().join(scale.to_string())).unwrap();
    rows
}
