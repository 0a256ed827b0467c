/// The system's allocator takes a third of a stored answer's time, and musl's far more.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    agentdiff::cli::main()
}
