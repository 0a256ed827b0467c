/// A stored answer is mostly small allocations, at which the system's allocator is slow, and musl's slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    agentdiff::cli::main()
}
