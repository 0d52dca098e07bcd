use crate::config::Flags;

const EXAMPLES: &str = "\
Examples:
  codelite-tui                                  start here; the first run asks which model to use
  codelite-tui --demo                           look around without a key or a network
  codelite-tui --provider deepseek \"fix the failing test\"
  codelite-tui --base-url http://localhost:8080/v1 -c
  git diff | codelite-tui -p \"review this\"
  codelite-tui classify 'git reset --hard'

Exit status: 0 done, 1 failed, 2 bad usage or configuration, 3 stopped at the iteration limit, 130 interrupted.";

/// A coding assistant for the terminal: you see every call, are asked only when it matters, and can undo what it did.
#[derive(clap::Parser)]
#[command(name = "codelite-tui", version, after_help = EXAMPLES, disable_help_subcommand = true)]
pub struct Arguments {
    /// The first message
    #[arg(conflicts_with = "print")]
    pub prompt: Option<String>,
    /// No screen: the answer on stdout, progress on stderr; piped input is added to PROMPT
    #[arg(short, long, value_name = "PROMPT", num_args = 0..=1, default_missing_value = "")]
    pub print: Option<String>,
    /// With --print: one JSON event a line
    #[arg(long, requires = "print")]
    pub json: bool,
    /// Go on with the last conversation in this folder
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    pub continue_last: bool,
    /// Go on with the conversation ID, or pick one
    #[arg(short, long, value_name = "ID", num_args = 0..=1, default_missing_value = "")]
    pub resume: Option<String>,
    /// Replay a scripted session in a scratch project
    #[arg(long, conflicts_with_all = ["continue_last", "resume", "prompt"])]
    pub demo: bool,
    #[command(flatten)]
    pub flags: Flags,
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Print safe, confirm or dangerous for a shell command, then the reason; nothing runs
    Classify {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<String>,
    },
    /// Take back the last turn's file changes in this folder
    Undo {
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
        /// Take back the last undo instead
        #[arg(long)]
        redo: bool,
    },
    /// List the conversations saved for this folder
    Sessions,
    /// Show this project's own settings and trust them
    Trust {
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Check the configuration, the model, the sandbox and the terminal
    Doctor,
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
}
