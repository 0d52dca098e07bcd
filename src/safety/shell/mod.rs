//! A command line as bash would read it, reduced to what bears on risk.

mod parse;
mod word;

use std::ops::Range;

pub use parse::{leaves_background, parse};
pub use word::Word;

/// Linux passes no longer argument to a program.
pub const MAX_SCRIPT_BYTES: usize = 128_000;

pub type Span = Range<usize>;

#[derive(Debug)]
pub enum Statement {
    Command(Command),
    Sequence(Vec<Statement>),
    And(Box<Statement>, Box<Statement>),
    Or(Box<Statement>, Box<Statement>),
    Pipeline(Vec<Statement>),
    /// Runs in a shell of its own, so its `cd` does not last.
    Subshell(Box<Statement>),
    /// A loop, branch or function: its parts may run any number of times.
    Control(Box<Statement>),
    /// Valid syntax that can do more than its commands show.
    Opaque(Span),
    /// Bash may read this differently than we do.
    Unparsed(Span),
}

#[derive(Debug, Default)]
pub struct Command {
    pub span: Span,
    pub assigned: Vec<String>,
    pub words: Vec<Word>,
    pub reads: Vec<Word>,
    pub writes: Vec<Word>,
    /// A here-document or here-string.
    pub input: Option<String>,
    /// What runs while its words are expanded.
    pub substitutions: Vec<Statement>,
}
