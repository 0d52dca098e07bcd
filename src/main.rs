fn main() -> std::process::ExitCode {
    codelite_tui::cli::main()
}
