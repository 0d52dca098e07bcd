use std::time::Duration;

use crate::measure::*;
use crate::support::model::{Model, says};
use crate::support::project::Project;
use crate::support::terminal::ESC;

pub fn streamed(scale: usize) -> Figures {
    let mut rng = fastrand::Rng::with_seed(11);
    let paragraphs: Vec<String> = (0..200 * scale).map(|_| words(&mut rng, 50)).collect();
    let kinds = [
        ("10,000 / 100,000 tokens", paragraphs.join("\n\n")),
        ("a code block of 500 / 5,000 lines", format!("```python\n{}```", code(&mut rng, 500 * scale))),
        ("one line of 100 KB / 1 MB", words(&mut rng, 13_500 * scale)),
    ];
    let mut rows = Figures::new();
    for (kind, text) in kinds {
        let tokens = text.split(' ').count() as f64;
        let reply = says(format!("{text}\n\n{END}"));
        let (project, model) = (Project::new(), Model::start([reply.clone().paced(Duration::from_micros(20)), reply]));
        let mut terminal = project.open(&model, &ROOMY);
        let before = cpu_ms(&terminal);
        let worst_key = worst_key_of_turn(&mut terminal);
        rows.push((format!("{kind}: CPU for a token, µs"), (cpu_ms(&terminal) - before) * 1e3 / tokens));
        rows.push(("… worst key meanwhile, ms".to_owned(), worst_key));
        rows.push(("… through `-p`, ms".to_owned(), ms(|| project.print(&model, "go", &ROOMY).succeeded())));
    }
    let (project, model) = (Project::new(), Model::start([says(words(&mut rng, 1000 * scale) + " " + END).stalls()]));
    let mut terminal = project.open(&model, &ROOMY);
    terminal.submit("go").wait_for(END);
    rows.push(("Esc stops it, ms".to_owned(), ms(|| _ = terminal.send(ESC).wait_for("interrupted"))));
    rows
}
