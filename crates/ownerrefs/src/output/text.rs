//! For people.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::report::{Holder, Level, Likelihood, Report};

pub fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let bold = |color: AnsiColor| color.on_default().bold();
    for entry in &report.findings {
        let (style, level) = match entry.level {
            Level::Error => (bold(AnsiColor::Red), "error"),
            Level::Warning => (bold(AnsiColor::Yellow), "warning"),
            Level::Note => (Style::new().bold(), "note"),
        };
        let likelihood = match entry.likelihood {
            Likelihood::Certain => "",
            Likelihood::Likely => " (likely)",
            Likelihood::Possible => " (possible)",
        };
        if let Some(location) = &entry.location {
            write!(out, "{location}: ")?;
        }
        writeln!(out, "{style}{level}[{}]{style:#}{likelihood}: {}", entry.rule, entry.message)?;
        write_tree(out, &entry.held_by, "")?;
    }
    if let Some(patch) = &report.patch {
        writeln!(out, "patch: {patch}")?;
    }
    let summary = match (report.allowed, report.findings.len()) {
        (Some(true), _) if report.patch.is_some() => "admitted after repair".into(),
        (Some(true), _) => "admitted".into(),
        (Some(false), _) => "refused".into(),
        (None, 0) => "no findings".into(),
        (None, 1) => "1 finding".into(),
        (None, count) => format!("{count} findings"),
    };
    let style = bold(if report.passes() { AnsiColor::Green } else { AnsiColor::Red });
    let has_grants = report.findings.iter().any(|entry| !entry.grants.is_empty());
    writeln!(
        out,
        "{style}{summary}{style:#}{}",
        if has_grants { " (-o rbac prints the missing roles)" } else { "" }
    )
}

fn write_tree(out: &mut impl Write, holders: &[Holder], indent: &str) -> io::Result<()> {
    for (index, holder) in holders.iter().enumerate() {
        let (branch, below) =
            if index + 1 == holders.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        writeln!(out, "{indent}{branch}{}", holder.message)?;
        write_tree(out, &holder.held_by, &format!("{indent}{below}"))?;
    }
    Ok(())
}
