//! For people.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use owner_references_policy::text::{printable, quoted};
use ownerrefs_model::{
    report::*,
    words::{aside, counted, some_of},
};

pub fn write_findings(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let yellow = bold(AnsiColor::Yellow);
    for gap in report.incomplete() {
        writeln!(out, "{yellow}incomplete{yellow:#}: {}", printable(gap, 4096))?;
    }
    for root in report.preview.iter().flat_map(|preview| &preview.trees) {
        write_line(out, root)?;
        write_tree(out, &root.held_by, "")?;
    }
    for finding in &report.findings {
        let (style, level) = match finding.level {
            Level::Error => (bold(AnsiColor::Red), "error"),
            Level::Warning => (bold(AnsiColor::Yellow), "warning"),
            Level::Note => (Style::new().bold(), "note"),
        };
        let likelihood = match finding.likelihood {
            Likelihood::Certain => "",
            Likelihood::Likely => " (likely)",
            Likelihood::Possible => " (possible)",
        };
        if let Some(location) = &finding.location {
            write!(out, "{location}: ")?;
        }
        let (id, message) = (finding.rule.as_str(), &finding.message);
        writeln!(out, "{style}{level}[{id}]{style:#}{likelihood}: {message}")?;
        write_evidence(out, finding)?;
        write_tree(out, &finding.held_by, "")?;
        write_steps(out, &finding.next_steps)?;
    }
    if let Some(hidden @ 1..) = report.summary.as_ref().map(|it| it.hidden) {
        let hidden = counted(hidden, "less likely finding");
        writeln!(out, "{hidden} hidden: --likelihood possible shows all")?;
    }
    if let Some(patch) = &report.patch {
        writeln!(out, "patch: {patch}")?;
    }
    report.repaired.iter().try_for_each(|object| write_repaired(out, object))
}

fn write_evidence(out: &mut impl Write, finding: &Finding) -> io::Result<()> {
    let dim = Style::new().dimmed();
    if let Some((line, text)) = &finding.excerpt {
        writeln!(out, "{dim}{line:>6} |{dim:#} {}", printable(text, 400))?;
    }
    for Evidence { from, message, location } in &finding.evidence {
        let from = match from {
            Origin::Source => "source",
            Origin::Sample => "sample",
            Origin::Rules => "rules",
            Origin::AuditLog => "audit log",
            Origin::Cluster => "cluster",
        };
        let place = aside(location.as_ref().filter(|_| *location != finding.location));
        writeln!(out, "{dim}       = {from}:{dim:#} {message}{place}")?;
    }
    if !finding.install_methods.is_empty() {
        let methods = some_of(finding.install_methods.iter().map(|it| printable(it, 400)));
        writeln!(out, "{dim}       = install methods:{dim:#} {methods}")?;
    }
    Ok(())
}

fn write_steps(out: &mut impl Write, steps: &[NextStep]) -> io::Result<()> {
    let style = Style::new().bold();
    for step in steps {
        writeln!(out, "{style}{}{style:#}: {}", step.label, step.message)?;
        step.commands.iter().try_for_each(|command| writeln!(out, "    {command}"))?;
    }
    if steps.is_empty() { Ok(()) } else { writeln!(out) }
}

fn write_repaired(out: &mut impl Write, object: &Repaired) -> io::Result<()> {
    let Repaired { api_group, resource, namespace, name, user } = object;
    let resource = printable(format!("{resource}.{api_group}").trim_end_matches('.'), 320);
    let name = if name.is_empty() { "<generated name>" } else { name };
    let path = quoted(format!("{namespace}/{name}").trim_start_matches('/'), 320);
    writeln!(out, "repaired: {resource} {path}, written by {}", printable(user, 253))
}

pub fn write_last_line(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let has_judged = report.summary.as_ref().is_none_or(|summary| summary.accounts_judged > 0);
    let style = bold(match (report.passes(), has_judged) {
        (true, true) => AnsiColor::Green,
        (true, false) => AnsiColor::Yellow,
        (false, _) => AnsiColor::Red,
    });
    let has_grants = report.findings.iter().any(|finding| !finding.grants.is_empty());
    let hint = if has_grants { " (-o rbac prints the missing roles)" } else { "" };
    let extent = match (&report.summary, &report.preview, report.accepted.len()) {
        (Some(summary), ..) => extent(summary),
        (_, Some(preview), _) => reach(preview),
        (.., 0) => String::new(),
        (.., accepted) => format!("; {accepted} accepted"),
    };
    writeln!(out, "{style}{}{style:#}{hint}{extent}", verdict(report))
}

pub fn verdict(report: &Report) -> String {
    let reason = report.reason.iter().map(|reason| format!(": {}", printable(reason, 4096)));
    match (report.allowed, report.findings.len()) {
        (Some(true), _) if report.patch.is_some() => "admitted after repair".into(),
        (Some(true), _) => format!("admitted{}", reason.collect::<String>()),
        (Some(false), _) => "refused".into(),
        (None, 0) if !report.incomplete().is_empty() || !report.unlisted.is_empty() => {
            "no findings in what could be read".into()
        }
        (None, 0) => "no findings".into(),
        (None, count) => counted(count, "finding"),
    }
}

/// What a verdict rests on, to follow it.
pub fn extent(summary: &Summary) -> String {
    let &Summary { accounts_judged, accepted, files_skipped, .. } = summary;
    let mut extent = format!("; {} judged", counted(accounts_judged, "account"));
    if accepted > 0 {
        extent += &format!(", {accepted} accepted");
    }
    if files_skipped > 0 {
        extent += &format!(", {} skipped", counted(files_skipped, "file"));
    }
    if !summary.languages.is_empty() {
        let languages = Vec::from_iter(summary.languages.keys().copied());
        extent += &format!("; source read: {}", languages.join(", "));
    }
    extent
}

fn reach(Preview { deleted, orphaned, surviving, behind_guard, .. }: &Preview) -> String {
    let (deleted, orphaned, surviving) =
        (counted(deleted.len(), "object"), orphaned.len(), surviving.len());
    let behind = (!behind_guard.is_empty())
        .then(|| format!("; {} more would be deleted without the guard", behind_guard.len()));
    format!(
        "; {deleted} would be deleted, {orphaned} orphaned and {surviving} kept{}",
        behind.unwrap_or_default()
    )
}

fn bold(color: AnsiColor) -> Style {
    color.on_default().bold()
}

fn write_line(out: &mut impl Write, holder: &Holder) -> io::Result<()> {
    let red = bold(AnsiColor::Red);
    let alarm = holder.alarm.as_ref().map(|alarm| format!(" {red}[{alarm}]{red:#}"));
    writeln!(out, "{}{}", holder.message, alarm.unwrap_or_default())
}

fn write_tree(out: &mut impl Write, holders: &[Holder], indent: &str) -> io::Result<()> {
    for (index, holder) in holders.iter().enumerate() {
        let (branch, below) =
            if index + 1 == holders.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        write!(out, "{indent}{branch}")?;
        write_line(out, holder)?;
        write_tree(out, &holder.held_by, &format!("{indent}{below}"))?;
    }
    Ok(())
}
