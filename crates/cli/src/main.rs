//! The `firesteel` command, as `cargo install` builds it.

fn main() -> std::process::ExitCode {
    firesteel_cli::run(std::env::args_os(), "python3".as_ref()).into()
}
