//! A long conversation in a small window, with a provider that keeps failing and a program that keeps being killed.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use crate::support::model::{Model, SUMMARY, Scripted, Seen, Wire, fails, runs, says};
use crate::support::project::Project;

/// For each of the four conversations.
const TURNS: usize = 130;
const WINDOW: u64 = 4_000;

/// The model's side, and what it has seen.
struct Script {
    random: fastrand::Rng,
    turn: usize,
    /// The model's last words, which the next turn must still hold or have summarised.
    last_answer: Option<String>,
    /// Each reply that calls a tool has a number of its own, which its command writes down.
    commands: usize,
    never_delivered: BTreeSet<usize>,
    answered: BTreeSet<usize>,
    wants_kill: bool,
    lost: Vec<String>,
    faults: BTreeSet<&'static str>,
}

fn task(turn: usize) -> String {
    format!("任务 {turn}: note it down.")
}

fn answer(turn: usize) -> String {
    format!("Finished {turn}.")
}

impl Script {
    fn reply(&mut self, seen: &Seen) -> Scripted {
        let is_summary = seen.tools().is_empty();
        let mut reply = if is_summary { says(SUMMARY) } else { self.work(seen) };
        let at_once = |failure: Scripted| failure.header("retry-after", "0");
        let (fault, is_delivered);
        (fault, is_delivered, reply) = match self.random.u32(..300) {
            0..20 => ("429", false, at_once(fails(429, json!({"error": {"message": "slow down"}})))),
            20..40 => ("5xx", false, at_once(fails(self.random.u16(500..505), "<html>Bad gateway</html>"))),
            40..43 => ("drop", false, reply.dropped()),
            43 => ("stall", false, reply.stalls()),
            44..50 => ("kill while streaming", false, reply.stalls()),
            50..60 => ("kill at any moment", true, reply),
            _ => ("none", true, reply),
        };
        self.faults.insert(if is_summary { "summary" } else { fault });
        self.wants_kill |= fault.starts_with("kill");
        if !is_delivered && !is_summary {
            self.never_delivered.insert(self.commands);
        }
        reply
    }

    fn work(&mut self, seen: &Seen) -> Scripted {
        let said = seen.user_texts().concat();
        if !said.contains(&task(self.turn)) {
            self.lost.push(task(self.turn));
        }
        let is_kept = |answer: &String| seen.assistant_texts().contains(answer) || said.contains(SUMMARY);
        self.lost.extend(self.last_answer.take().filter(|answer| !is_kept(answer)));
        let noted = seen
            .results()
            .iter()
            .filter_map(|result| result.split_once("noted ")?.1.split(' ').next()?.parse().ok())
            .collect::<Vec<usize>>();
        self.answered.extend(noted);
        self.commands += 1;
        if self.random.u32(..5) < 2 {
            let (number, padding) = (self.commands, "x".repeat(self.random.usize(..1_200)));
            runs(format!("echo {number} >> ran.txt; echo noted {number} {padding}")).thinking("It needs a note.")
        } else {
            says(answer(self.turn)).thinking("That is all.")
        }
    }
}

fn survives(wire: Wire) {
    let script = Arc::new(Mutex::new(Script {
        random: fastrand::Rng::with_seed(wire as u64),
        turn: 0,
        last_answer: None,
        commands: 0,
        never_delivered: BTreeSet::new(),
        answered: BTreeSet::new(),
        wants_kill: false,
        lost: Vec::new(),
        faults: BTreeSet::new(),
    }));
    let model = Model::answering({
        let script = script.clone();
        move |seen| script.lock().unwrap().reply(seen)
    });
    model.set_window(WINDOW);
    let provider = format!("wire = '{}'\nbase_url = '{}'\nidle_timeout_s = 1", wire.name(), model.base_url(wire));
    // Under load a healthy reply may be taken for a stall too, which the same promises cover.
    let project = Project::new().config(&format!("provider = 'faulty'\n[providers.faulty]\n{provider}"));
    let (mut random, mut kept) = (fastrand::Rng::with_seed(7), Vec::new());
    for turn in 0..TURNS {
        script.lock().unwrap().turn = turn;
        let mut command = project.command(&["--auto-approve", "--sandbox", "off", "-p", &task(turn)]);
        command.args((turn > 0).then_some("--continue"));
        let mut child = command.spawn().unwrap();
        let mut was_killed = false;
        while child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(2));
            if !was_killed && script.lock().unwrap().wants_kill {
                std::thread::sleep(Duration::from_micros(random.u64(..8_000)));
                was_killed = child.kill().is_ok();
            }
        }
        let output = child.wait_with_output().unwrap();
        let mut script = script.lock().unwrap();
        script.wants_kill = false;
        kept.push(task(turn));
        if !was_killed {
            assert!(output.status.success(), "turn {turn}: {}", String::from_utf8_lossy(&output.stderr));
            assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), answer(turn));
            script.last_answer = Some(answer(turn));
            kept.push(answer(turn));
        }
    }

    let script = script.lock().unwrap();
    assert_eq!((model.refusals(), &script.lost), (Vec::new(), &Vec::new()));
    let log = [project.logged("prompt"), project.logged("reply")].concat();
    kept.retain(|text| log.iter().filter(|entry| entry["text"] == *text).count() != 1);
    assert_eq!(kept, [""; 0], "each message is saved once");
    let runs: Vec<usize> = project.read("ran.txt").lines().map(|number| number.parse().unwrap()).collect();
    let ran = BTreeSet::from_iter(runs.iter().copied());
    assert_eq!(ran.len(), runs.len(), "a command ran twice");
    assert!(ran.is_disjoint(&script.never_delivered), "a command from a broken reply ran");
    assert!(!script.answered.is_empty() && ran.is_superset(&script.answered));
    assert!(script.faults.len() >= 6 && script.faults.contains("summary"), "{:?}", script.faults);
}

#[test]
fn a_conversation_survives_faults_over_chat() {
    survives(Wire::Chat);
}

#[test]
fn a_conversation_survives_faults_over_responses() {
    survives(Wire::Responses);
}

#[test]
fn a_conversation_survives_faults_over_anthropic() {
    survives(Wire::Anthropic);
}

#[test]
fn a_conversation_survives_faults_over_ollama() {
    survives(Wire::Ollama);
}
