use serde_json::json;

use crate::measure::*;
use crate::support::model::{Model, says};
use crate::support::project::Project;
use crate::support::terminal::{ESC, PAGE_UP};

/// A project with one saved conversation, the path of its log and the model.
fn begun() -> (Project, std::path::PathBuf, Model) {
    let (project, model) = (Project::new(), Model::answering(|_| says(END)));
    project.print(&model, "begin", &[]).succeeded();
    let log = project.logs().remove(0);
    (project, log, model)
}

pub fn long(scale: usize) -> Figures {
    let ((project, log, model), mut rng) = (begun(), fastrand::Rng::with_seed(7));
    let mut text = project.read(&log);
    for turn in 0..200 * scale {
        let answer = format!("{}\n\n```python\n{}```\n\nturn{turn}", words(&mut rng, 90), code(&mut rng, 6));
        let call = json!({ "id": format!("c{turn}"), "name": "read_file", "arguments": "{\"path\":\"a.py\"}" });
        let output = code(&mut rng, 40) + if turn == 3 { "haystack needle" } else { "" };
        for entry in [
            json!({ "type": "prompt", "text": words(&mut rng, 15), "turn": turn.to_string() }),
            json!({ "type": "reply", "calls": [call] }),
            json!({ "type": "call_started", "call": turn + 1, "tool": "read_file", "subject": "a.py" }),
            json!({ "type": "call_ended", "call": turn + 1, "answers": format!("c{turn}"), "text": output }),
            json!({ "type": "reply", "text": answer }),
        ] {
            text += &format!("{entry}\n");
        }
    }
    project.write(&log, text);
    let (flags, last) = ([&ROOMY[..], &["-c"]].concat(), format!("turn{}", 200 * scale - 1));
    let resume = start_ms(&project, &model, &flags, &last);
    let mut terminal = project.open(&model, &flags);
    terminal.wait_for(&last);
    let mut rows = figures([
        ("resumed and taking keys, ms", resume),
        ("key, ms", median(21, |_| key_ms(&mut terminal))),
        ("scroll, ms", median(21, |_| change_ms(&mut terminal, |terminal| _ = terminal.send(PAGE_UP)))),
        ("resize, ms", median(21, |n| change_ms(&mut terminal, |terminal| _ = terminal.resize(90 + n as u16, 36)))),
    ]);
    terminal.press("\x06");
    rows.extend(figures([
        ("search, ms", ms(|| _ = terminal.paste("needle").wait_for("haystack"))),
        ("peak memory, MB", peak_mb(&terminal)),
    ]));
    terminal.press(ESC).quit();
    let began = std::time::Instant::now();
    project.print(&model, "go on", &flags).succeeded();
    rows.extend(figures([(
        "`-p -c` to its request, ms",
        (model.requests().pop().unwrap().arrived - began).as_secs_f64() * 1e3,
    )]));
    rows
}

pub fn many(scale: usize) -> Figures {
    let (project, log, model) = begun();
    let text = project.read(&log);
    for number in 0..500 * scale {
        project.write(
            log.with_file_name(format!("old-{number}.jsonl")),
            text.replace("begin", &format!("topic {number}")),
        );
    }
    let mut terminal = project.open(&model, &[]);
    terminal.paste("/resume");
    pause();
    figures([
        ("`/resume` opens, ms", ms(|| _ = terminal.send("\r").wait_for("topic "))),
        ("key in its list, ms", median(5, |n| change_ms(&mut terminal, |terminal| _ = terminal.send(&"topic"[n..=n])))),
        ("`sessions`, ms", median(5, |_| ms(|| project.run(&["sessions"]).succeeded()))),
    ])
}
