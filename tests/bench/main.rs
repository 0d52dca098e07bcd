//! Times each feature through the screen and through `-p`, at a usual size and at ten times that.
//! `cargo bench` runs all groups, `cargo bench -- tree files` some. It needs Linux, and `rg` and `fd` to compare with.

mod conversations;
mod files;
mod measure;
mod output;
mod replies;
#[path = "../stories/support/mod.rs"]
mod support;
mod tree;

use measure::Figures;

/// Gets 1 for the usual size and 10 for the large one.
type Group = fn(usize) -> Figures;

const GROUPS: [(&str, &str, Group); 7] = [
    ("conversation", "A conversation of 1,000 / 10,000 entries", conversations::long),
    ("listing", "500 / 5,000 saved conversations", conversations::many),
    ("replies", "One reply", replies::streamed),
    ("output", "A command that prints 100 MB / 1 GB", output::flood),
    ("tree", "A tree of 10,000 / 100,000 files", tree::large),
    ("checkpoint", "A tree of 200 / 2,000 files", tree::usual),
    ("files", "Large files and pastes", files::large),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    println!("| | Usual | Ten times |\n|---|--:|--:|");
    for (_, title, group) in
        GROUPS.iter().filter(|(name, ..)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        println!("| **{title}** | | |");
        for ((label, usual), (_, large)) in group(1).into_iter().zip(group(10)) {
            let shown =
                |figure: f64| format!("{figure:.*}", if figure < 3.0 { 2 } else { usize::from(figure < 100.0) });
            println!("| {label} | {} | {} |", shown(usual), shown(large));
        }
    }
    std::fs::remove_dir_all(tree::discarded()).unwrap();
}
