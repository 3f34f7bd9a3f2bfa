//! One line on standard error that says what is being read, if that is a terminal.

use std::io::{IsTerminal, Write, stderr};

use owner_references_policy::text::printable;

const WIDTH: usize = 79;

pub fn show(line: &str) {
    if stderr().is_terminal() {
        // Padding covers the last line on any terminal. Progress that cannot be shown is no failure.
        let _ = write!(stderr(), "\r{:<WIDTH$}\r", printable(line, WIDTH));
    }
}

pub fn clear() {
    show("");
}
