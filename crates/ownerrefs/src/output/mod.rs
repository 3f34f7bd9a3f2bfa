//! Prints a report. Notes go to standard error unless the format has a place for them.

mod sarif;
mod text;

use std::io::{self, BufWriter, Write};

use owner_references_policy::words::printable;
use ownerrefs_offline::fix;

use crate::{arguments::Format, report::Report};

pub fn print(report: &Report, format: Format) -> io::Result<()> {
    // This stream drops colour off a terminal, and under NO_COLOR.
    let mut out = BufWriter::new(anstream::stdout().lock());
    let mut notes = report.notes.clone();
    match format {
        Format::Text => text::write(&mut out, report)?,
        Format::Json => return write_json(out, report),
        Format::Sarif => return write_json(out, &sarif::log(report)),
        Format::Rbac => {
            let grants = report.findings.iter().flat_map(|entry| &entry.grants);
            out.write_all(
                fix::to_yaml(grants.map(|grant| (grant.user.as_str(), &grant.access))).as_bytes(),
            )?;
            let incurable = report.findings.iter().filter(|entry| entry.grants.is_empty());
            notes.extend(incurable.map(|entry| format!("no grant cures this: {}", entry.message)));
        }
    }
    out.flush()?;
    notes.iter().try_for_each(|note| writeln!(io::stderr(), "note: {}", printable(note, 4096)))
}

fn write_json(mut out: impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}
