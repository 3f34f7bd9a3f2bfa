//! The `ownerrefs` command.

fn main() -> std::process::ExitCode {
    ownerrefs::main()
}
