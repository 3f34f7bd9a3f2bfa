//! `make generate`: rewrites every file that follows from the rules, `Cargo.toml` and `metadata.yml`.

use std::process::ExitCode;

use xtask::{Checkout, generate};

fn main() -> ExitCode {
    let mut checkout = Checkout::to_update();
    match generate(&mut checkout) {
        Ok(()) => {
            checkout.stale.iter().for_each(|file| println!("wrote {file}"));
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
