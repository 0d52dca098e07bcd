use crate::measure::*;
use crate::support::model::{Model, runs, says};
use crate::support::project::Project;
use crate::support::terminal::ESC;

pub fn flood(scale: usize) -> Figures {
    let command =
        format!("yes 'compiling module 编译 0123456789 abcdefghijklmnopqrstuvwxyz' | head -c {}", 100_000_000 * scale);
    let project = Project::new().file(".env", "API_TOKEN=9f8e7d6c5b4a39281706\n");
    let floor = median(3, |_| ms(|| project.shell(&format!("{command} | cat > /dev/null"))));
    let script = || Model::start([runs(&command), says(END)]);
    let printed = median(3, |_| {
        let model = script();
        project.print(&model, "go", &[]).succeeded();
        rounds_ms(&model)[0]
    });
    let model = script();
    let mut terminal = project.open(&model, &[]);
    key_ms(&mut terminal);
    let before = peak_mb(&terminal);
    let worst_key = worst_key_of_turn(&mut terminal);
    let mut rows = figures([
        ("the same command piped to `cat`, ms", floor),
        ("through the screen, ms", rounds_ms(&model)[0]),
        ("through `-p`, ms", printed),
        ("memory growth, MB", peak_mb(&terminal) - before),
        ("worst key meanwhile, ms", worst_key),
    ]);
    model.push([runs("yes $((111 * 7))")]);
    terminal.submit("again").wait_for("777");
    rows.extend(figures([(
        "Esc stops one that never ends, ms",
        ms(|| _ = terminal.send(ESC).wait_for("interrupted")),
    )]));
    rows
}
