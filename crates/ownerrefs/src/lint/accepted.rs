//! `.ownerrefs.yaml`: findings that someone has looked at and accepts, each with a reason.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use owner_references_policy::words::{printable, quoted};
use ownerrefs_offline::manifest::{self, Location};
use serde::Deserialize;

use crate::{
    arguments::Lint,
    input,
    report::{Accepted, Entry, Level, Likelihood, MissingGrant, Report},
};

const FILE_NAME: &str = ".ownerrefs.yaml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    accept: Option<Vec<Written>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    rule: String,
    /// A user name, or a ServiceAccount's name alone.
    account: Option<String>,
    /// `things`, or `things.example.com`.
    resource: Option<String>,
    /// A file or a folder, from where the configuration is.
    file: Option<PathBuf>,
    reason: String,
}

pub struct Acceptance {
    written: Written,
    folder: PathBuf,
    location: Location,
}

pub fn read(arguments: &Lint) -> Result<Vec<Acceptance>> {
    let folders = arguments.paths.iter().map(PathBuf::as_path).chain([Path::new("")]);
    let found = || folders.map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file());
    let Some(path) = arguments.config.clone().or_else(found) else { return Ok(Vec::new()) };
    let bytes = input::read(&path)?;
    let Some(document) = manifest::read_single(&super::shown(&path), &bytes)? else {
        return Ok(Vec::new());
    };
    let entries = serde_path_to_error::deserialize::<_, Config>(&document.value)
        .map_err(|error| document.location.error(error.to_string()))?
        .accept
        .unwrap_or_default();

    let text = String::from_utf8_lossy(&bytes);
    let starts = text.lines().zip(1..).filter(|(text, _)| text.trim_start().starts_with("- "));
    let starts: Vec<_> = starts.map(|(_, line)| line).collect();
    let is_aligned = starts.len() == entries.len();
    let located = entries.into_iter().enumerate().map(|(index, written)| {
        let line = if is_aligned { starts[index] } else { document.location.line };
        let location = Location { line, ..document.location.clone() };
        ensure!(!written.reason.trim().is_empty(), "{location}: accept[{index}] needs a `reason`");
        ensure!(
            written.account.is_some() || written.resource.is_some() || written.file.is_some(),
            "{location}: accept[{index}] would hide every such finding: add `account`, `resource` or `file`"
        );
        Ok(Acceptance { written, folder: path.parent().unwrap_or(&path).into(), location })
    });
    located.collect()
}

/// Moves the accepted findings aside, and reports each entry that matches none.
pub fn apply(acceptances: &[Acceptance], report: &mut Report) {
    let mut is_used = vec![false; acceptances.len()];
    for mut finding in std::mem::take(&mut report.findings) {
        let (mut reason, mut left) = (None, finding.grants.clone());
        for (acceptance, is_used) in acceptances.iter().zip(&mut is_used) {
            if acceptance.matches(&finding) {
                left.retain(|grant| !acceptance.matches_grant(grant));
                (*is_used, reason) = (true, Some(acceptance.written.reason.clone()));
            }
        }
        match reason {
            Some(reason) if left.is_empty() => report.accepted.push(Accepted { reason, finding }),
            // A rule may be accepted for one account, and still fail another.
            _ => {
                finding.grants = left;
                report.findings.push(finding);
            }
        }
    }
    let unused = acceptances.iter().zip(is_used).filter(|(_, is_used)| !is_used);
    report.findings.extend(unused.map(|(acceptance, _)| acceptance.unused()));
}

impl Acceptance {
    fn matches(&self, finding: &Entry) -> bool {
        let Written { rule, account, resource, file, .. } = &self.written;
        let is_in = |wanted: &PathBuf| {
            let real = |path: &Path| path.canonicalize().ok();
            let found = finding.location.as_ref().and_then(|it| real(Path::new(&*it.file)));
            found
                .zip(real(&self.folder.join(wanted)))
                .is_some_and(|(found, wanted)| found.starts_with(wanted))
        };
        // A finding with no grant starts with its account, or with the resource of its rule.
        let subject = finding.message.split(' ').next().unwrap_or_default();
        let is_about_it = match finding.grants.as_slice() {
            [] => {
                account.as_ref().is_none_or(|account| is_account(account, subject))
                    && resource.as_ref().is_none_or(|it| plural(it) == plural(subject))
            }
            grants => grants.iter().any(|grant| self.matches_grant(grant)),
        };
        finding.rule == rule && is_about_it && file.as_ref().is_none_or(is_in)
    }

    fn matches_grant(&self, MissingGrant { user, access }: &MissingGrant) -> bool {
        let is_resource = |wanted: &String| {
            let group = wanted.split('/').next().and_then(|it| it.split_once('.')).map(|it| it.1);
            plural(wanted) == access.resource && group.is_none_or(|group| group == access.group)
        };
        self.written.account.as_ref().is_none_or(|account| is_account(account, user))
            && self.written.resource.as_ref().is_none_or(is_resource)
    }

    fn unused(&self) -> Entry {
        let Written { rule, account, resource, file, .. } = &self.written;
        let file = file.as_ref().map(|file| file.display().to_string());
        let about: Vec<_> =
            [account, resource, &file].into_iter().flatten().map(|it| quoted(it, 253)).collect();
        let message = format!(
            "the entry that accepts {} for {} matches no finding: remove it",
            printable(rule, 63),
            about.join(", ")
        );
        let entry = Entry::new(
            "unusedAcceptance",
            Likelihood::Certain,
            message,
            Some(self.location.clone()),
        );
        Entry { level: Level::Warning, ..entry }
    }
}

fn plural(resource: &str) -> &str {
    resource.split(['.', '/']).next().unwrap_or_default()
}

fn is_account(wanted: &str, user: &str) -> bool {
    user.strip_suffix(wanted).is_some_and(|before| before.is_empty() || before.ends_with(':'))
}
