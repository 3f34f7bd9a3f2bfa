//! `.ownerrefs.yaml`: findings that someone has looked at and accepts, each with a reason.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use owner_references_policy::{
    kinds::group_of,
    words::{printable, quoted},
};
use ownerrefs_offline::manifest::{Location, Source};
use serde::Deserialize;

use crate::{
    input,
    inventory::kinds::Kinds,
    report::{Accepted, Entry, Level, Likelihood, MissingGrant, Report},
};

const FILE_NAME: &str = ".ownerrefs.yaml";

/// The ids that only `audit` reports.
const AUDIT_IDS: [&str; 9] = [
    "invalidApiVersion",
    "namespacedOwner",
    "ownerKindNotServed",
    "ownerMismatch",
    "ownerMissing",
    "ownerRecreated",
    "ownershipCycle",
    "selfReference",
    "terminating",
];

/// Both commands read one file, so each judges only its own entries to be unused.
pub enum Reader<'a> {
    Lint,
    Audit { kinds: &'a Kinds, saw_everything: bool },
}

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
    /// Those of the object that the finding is about.
    namespace: Option<String>,
    name: Option<String>,
    /// A file or a folder, from where the configuration is.
    file: Option<PathBuf>,
    reason: String,
}

pub struct Acceptance {
    written: Written,
    folder: PathBuf,
    location: Location,
}

/// Reads `config`, or else the file in one of `paths` or in the working folder.
pub fn read(config: Option<&Path>, paths: &[PathBuf]) -> Result<Vec<Acceptance>> {
    let folders = paths.iter().map(PathBuf::as_path).chain([Path::new("")]);
    let found = || folders.map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file());
    let Some(path) = config.map(Path::to_owned).or_else(found) else { return Ok(Vec::new()) };
    let Some(source) = Source::read(&crate::lint::shown(&path), input::read(&path)?)? else {
        return Ok(Vec::new());
    };
    let entries = source.parse::<Config>("")?.accept.unwrap_or_default();
    let located = entries.into_iter().enumerate().map(|(index, written)| {
        let location = source.location_of(&format!("/accept/{index}"));
        ensure!(!written.reason.trim().is_empty(), "{location}: accept[{index}] needs a `reason`");
        ensure!(
            !written.subjects().is_empty(),
            "{location}: accept[{index}] would hide every such finding: add `account`, `resource`, `namespace`, `name` or `file`"
        );
        Ok(Acceptance { written, folder: path.parent().unwrap_or(&path).into(), location })
    });
    located.collect()
}

/// Moves the accepted findings aside, and reports each entry that matches none.
pub fn apply(acceptances: &[Acceptance], reader: &Reader, report: &mut Report) {
    let mut is_used = vec![false; acceptances.len()];
    for mut finding in std::mem::take(&mut report.findings) {
        let (mut reason, mut left) = (None, finding.grants.clone());
        for (acceptance, is_used) in acceptances.iter().zip(&mut is_used) {
            if acceptance.matches(&finding, reader) {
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
    let unused = acceptances
        .iter()
        .zip(is_used)
        .filter(|(acceptance, is_used)| !is_used && acceptance.is_for(reader));
    report.findings.extend(unused.map(|(acceptance, _)| acceptance.unused()));
}

impl Written {
    fn subjects(&self) -> Vec<String> {
        let Self { account, resource, namespace, name, file, .. } = self;
        let file = file.as_ref().map(|file| file.display().to_string());
        [account, resource, namespace, name, &file]
            .into_iter()
            .flatten()
            .map(|it| quoted(it, 253))
            .collect()
    }
}

impl Acceptance {
    fn is_for(&self, reader: &Reader) -> bool {
        let Written { rule, namespace, name, .. } = &self.written;
        let is_audits = AUDIT_IDS.contains(&&**rule) || namespace.is_some() || name.is_some();
        match reader {
            Reader::Lint => !is_audits,
            Reader::Audit { saw_everything, .. } => is_audits && *saw_everything,
        }
    }

    fn matches(&self, finding: &Entry, reader: &Reader) -> bool {
        let Written { rule, account, resource, namespace, name, file, .. } = &self.written;
        let is_in = |wanted: &PathBuf| {
            let real = |path: &Path| path.canonicalize().ok();
            let found = finding.location.as_ref().and_then(|it| real(Path::new(&*it.file)));
            found
                .zip(real(&self.folder.join(wanted)))
                .is_some_and(|(found, wanted)| found.starts_with(wanted))
        };
        // A finding with no grant starts with its account, or with the resource of its rule.
        let subject = finding.message.split(' ').next().unwrap_or_default();
        let object = finding.object.as_ref();
        let is_about_it = match (finding.grants.as_slice(), reader) {
            ([], Reader::Audit { kinds, .. }) => {
                let served =
                    object.and_then(|it| kinds.find((group_of(&it.api_version), &it.kind)));
                let is_it = |wanted: &String| {
                    served.is_some_and(|it| is_resource(wanted, &it.group, &it.resource))
                };
                account.is_none() && resource.as_ref().is_none_or(is_it)
            }
            ([], Reader::Lint) => {
                account.as_ref().is_none_or(|account| is_account(account, subject))
                    && resource.as_ref().is_none_or(|it| plural(it) == plural(subject))
            }
            (grants, _) => grants.iter().any(|grant| self.matches_grant(grant)),
        };
        finding.rule == rule
            && is_about_it
            && namespace
                .as_ref()
                .is_none_or(|wanted| object.is_some_and(|it| it.namespace == *wanted))
            && name.as_ref().is_none_or(|wanted| object.is_some_and(|it| it.name == *wanted))
            && file.as_ref().is_none_or(is_in)
    }

    fn matches_grant(&self, MissingGrant { user, access }: &MissingGrant) -> bool {
        self.written.account.as_ref().is_none_or(|account| is_account(account, user))
            && self
                .written
                .resource
                .as_ref()
                .is_none_or(|it| is_resource(it, &access.group, &access.resource))
    }

    fn unused(&self) -> Entry {
        let message = format!(
            "the entry that accepts {} for {} matches no finding: remove it",
            printable(&self.written.rule, 63),
            self.written.subjects().join(", ")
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

fn is_resource(wanted: &str, group: &str, resource: &str) -> bool {
    let wanted_group = wanted.split('/').next().and_then(|it| it.split_once('.')).map(|it| it.1);
    plural(wanted) == resource && wanted_group.is_none_or(|wanted| wanted == group)
}

fn plural(resource: &str) -> &str {
    resource.split(['.', '/']).next().unwrap_or_default()
}

fn is_account(wanted: &str, user: &str) -> bool {
    user.strip_suffix(wanted).is_some_and(|before| before.is_empty() || before.ends_with(':'))
}
