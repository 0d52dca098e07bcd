//! Clocks and gauges, and text to measure with.

use std::time::{Duration, Instant};

use crate::support::model::Model;
use crate::support::project::Project;
use crate::support::terminal::Terminal;

pub type Figures = Vec<(String, f64)>;

/// So that no compaction gets into a measurement.
pub const ROOMY: [&str; 2] = ["--context-window", "20000000"];
/// What the model says last; no generated text holds it.
pub const END: &str = "FINISHED";

pub fn figures<const N: usize>(rows: [(&str, f64); N]) -> Figures {
    rows.map(|(label, figure)| (label.to_owned(), figure)).to_vec()
}

pub fn ms<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1e3
}

pub fn median(times: usize, sample: impl FnMut(usize) -> f64) -> f64 {
    let mut samples: Vec<f64> = (0..times).map(sample).collect();
    samples.sort_by(f64::total_cmp);
    samples[times / 2]
}

pub fn pause() {
    std::thread::sleep(Duration::from_millis(25));
}

/// From a key to its character on the screen. The character is then deleted.
pub fn key_ms(terminal: &mut Terminal) -> f64 {
    pause();
    let time = ms(|| _ = terminal.send("Ω").wait_for("Ω"));
    terminal.send("\x7f").wait_until_gone("Ω");
    time
}

/// From some input to the first change on the screen.
pub fn change_ms(terminal: &mut Terminal, input: impl FnOnce(&mut Terminal)) -> f64 {
    pause();
    let before = terminal.written();
    ms(|| {
        input(terminal);
        terminal.wait_for_more_than(before);
    })
}

/// Sends a message and types until the turn has ended.
pub fn worst_key_of_turn(terminal: &mut Terminal) -> f64 {
    terminal.paste("go");
    pause();
    terminal.send("\r");
    let mut worst = key_ms(terminal);
    while !terminal.text().contains(END) {
        worst = worst.max(key_ms(terminal));
    }
    worst
}

/// The times from each request to the next: the model's reply, the call and its result.
pub fn rounds_ms(model: &Model) -> Vec<f64> {
    model.requests().windows(2).map(|pair| (pair[1].arrived - pair[0].arrived).as_secs_f64() * 1e3).collect()
}

pub fn start_ms(project: &Project, model: &Model, flags: &[&str], shown: &str) -> f64 {
    median(5, |_| {
        let began = Instant::now();
        let mut terminal = project.open(model, flags);
        terminal.wait_for(shown).send("Ω").wait_for("Ω");
        began.elapsed().as_secs_f64() * 1e3
    })
}

/// The most memory that the process has had resident.
pub fn peak_mb(terminal: &Terminal) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", terminal.id())).unwrap();
    status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

pub fn cpu_ms(terminal: &Terminal) -> f64 {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    assert_eq!(
        unsafe { libc::clock_getcpuclockid(terminal.id() as i32, &mut clock) | libc::clock_gettime(clock, &mut time) },
        0
    );
    time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
}

pub fn words(rng: &mut fastrand::Rng, count: usize) -> String {
    let pool = [
        "ledger",
        "retry",
        "a",
        "of",
        "`Vec<u8>`",
        "**socket**",
        "队列",
        "超时之后",
        "migration",
        "index,",
        "drains.",
        "because",
    ];
    (0..count).map(|_| pool[rng.usize(..pool.len())]).collect::<Vec<_>>().join(" ")
}

pub fn code(rng: &mut fastrand::Rng, lines: usize) -> String {
    (0..lines)
        .map(|line| format!("    total_{line} = fetch(\"k{}\", {}) + 1  # 计数\n", rng.u16(..), rng.u8(..)))
        .collect()
}
