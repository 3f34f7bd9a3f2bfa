//! The same command, under the name by which `kubectl ownerrefs` finds it.

fn main() -> std::process::ExitCode {
    ownerrefs::main()
}
