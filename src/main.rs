fn main() -> std::process::ExitCode {
    agentdiff::cli::main()
}
