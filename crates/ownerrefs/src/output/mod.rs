//! Prints a report. Notes go to standard error unless the format has a place for them.

pub mod replay;
mod sarif;
mod text;

use std::io::{self, BufWriter, Write};

use owner_references_policy::text::{is_unprintable, printable};
use ownerrefs_model::{fix, report::Report};

use crate::arguments::Format;

pub fn print(report: &Report, format: Format) -> io::Result<()> {
    // This stream drops colour off a terminal, and under NO_COLOR.
    let mut out = BufWriter::new(anstream::stdout().lock());
    match format {
        Format::Json => print_json(report),
        Format::Sarif => print_json(&sarif::log(report)),
        Format::Text => {
            text::write_findings(&mut out, report)?;
            out.flush()?;
            write_notes(&report.notes)?;
            text::write_last_line(&mut out, report)?;
            out.flush()
        }
        Format::Rbac => {
            let grants = report.findings.iter().flat_map(|finding| &finding.grants);
            let roles = fix::to_yaml(grants.map(|grant| (grant.user.as_str(), &grant.access)));
            out.write_all(roles.as_bytes())?;
            out.flush()?;
            let incurable = report.findings.iter().filter(|finding| finding.grants.is_empty());
            let incurable =
                incurable.map(|finding| format!("no grant cures this: {}", finding.message));
            write_notes(
                &[report.incomplete(), &report.notes, &Vec::from_iter(incurable)].concat(),
            )?;
            report.summary.iter().try_for_each(|summary| {
                writeln!(io::stderr(), "{}{}", text::verdict(report), text::extent(summary))
            })
        }
    }
}

pub fn write_notes(notes: &[String]) -> io::Result<()> {
    notes.iter().try_for_each(|note| writeln!(io::stderr(), "note: {}", printable(note, 4096)))
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer_pretty(Escaping(&mut out), value)?;
    writeln!(out)?;
    out.flush()
}

/// JSON escapes only the first 32 controls by itself, and a terminal acts on more. Outside its strings
/// JSON is ASCII, and serde_json writes no part of a character.
struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write(bytes);
        }
        for c in String::from_utf8_lossy(bytes).chars() {
            match c {
                '\x7f'.. if is_unprintable(c) => write!(self.0, "\\u{:04x}", u32::from(c))?,
                _ => write!(self.0, "{c}")?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
