//! `.ownerrefs.yaml`: findings that someone has looked at and accepts, each with a reason.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use owner_references_policy::text::{printable, quoted};
use ownerrefs_model::{
    kinds::GroupResource,
    manifest::{Location, Source},
    report::{Accepted, Command, Finding, Id, Likelihood, MissingGrant, Report, Subject},
    words::shown,
};
use serde::Deserialize;

use crate::sources::input;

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
    let Some(source) = Source::read(&shown(&path), input::read(&path)?)? else {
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

/// Moves the accepted findings aside. `lint` and `audit` read one file, so an entry that matches
/// nothing is reported only if `report` holds every finding of the entry's command.
pub fn apply(
    acceptances: &[Acceptance],
    report: &mut Report,
    is_complete_for: impl Fn(Command) -> bool,
) {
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
    let unused = acceptances.iter().zip(is_used).filter(|(_, is_used)| !is_used).map(|it| it.0);
    report.findings.extend(unused.filter(|it| is_complete_for(it.command())).map(|it| it.unused()));
}

impl Written {
    fn subjects(&self) -> Vec<String> {
        let Self { account, resource, namespace, name, file, .. } = self;
        let file = file.as_ref().map(|file| file.display().to_string());
        let given = [account, resource, namespace, name, &file].into_iter().flatten();
        given.map(|it| quoted(it, 253)).collect()
    }
}

impl Acceptance {
    /// The command whose findings the entry is for.
    fn command(&self) -> Command {
        let Written { rule, namespace, name, .. } = &self.written;
        match Id::all().find(|id| id.as_str() == rule) {
            Some(id) if id.is_reported_by(Command::Lint) => Command::Lint,
            Some(id) if id.is_reported_by(Command::Audit) => Command::Audit,
            // A misspelt id must show somewhere, and most entries that name an object are for `audit`.
            _ if namespace.is_some() || name.is_some() => Command::Audit,
            _ => Command::Lint,
        }
    }

    fn matches(&self, finding: &Finding) -> bool {
        let Written { rule, namespace, name, file, .. } = &self.written;
        let is_in = |wanted: &PathBuf| {
            let real = |path: &Path| path.canonicalize().ok();
            let found = finding.location.as_ref().and_then(|it| real(Path::new(&*it.file)));
            found
                .zip(real(&self.folder.join(wanted)))
                .is_some_and(|(found, wanted)| found.starts_with(wanted))
        };
        let Subject { account, resource, object, .. } = &finding.subject;
        let object = object.as_ref();
        let is_about_it = match &finding.grants[..] {
            [] => self.names(account.as_deref(), resource.as_ref()),
            grants => grants.iter().any(|grant| self.matches_grant(grant)),
        };
        finding.rule.as_str() == rule
            && is_about_it
            && (namespace.is_none() || namespace.as_ref() == object.map(|it| &it.namespace))
            && (name.is_none() || name.as_ref() == object.map(|it| &it.name))
            && file.as_ref().is_none_or(is_in)
    }

    fn matches_grant(&self, MissingGrant { user, access }: &MissingGrant) -> bool {
        self.names(Some(user), Some(&GroupResource::of(access)))
    }

    /// Whether the entry's `account` and `resource` are these, or are left out.
    fn names(&self, user: Option<&str>, resource: Option<&GroupResource>) -> bool {
        let (account, written) = (self.written.account.as_ref(), self.written.resource.as_ref());
        account.is_none_or(|wanted| user.is_some_and(|it| is_account(wanted, it)))
            && written.is_none_or(|wanted| resource.is_some_and(|it| is_resource(wanted, it)))
    }

    fn unused(&self) -> Finding {
        let message = format!(
            "the entry that accepts {} for {} matches no finding: remove it",
            printable(&self.written.rule, 63),
            self.written.subjects().join(", ")
        );
        let location = Some(self.location.clone());
        Finding::new(Id::UnusedAcceptance, Likelihood::Certain, message, location).into_warning()
    }
}

/// `wanted` is `RESOURCE[.GROUP][/SUBRESOURCE]`. An RBAC rule for the group `*` is about every group.
fn is_resource(wanted: &str, GroupResource { group, resource }: &GroupResource) -> bool {
    let wanted = wanted.split('/').next().unwrap_or_default();
    match wanted.split_once('.') {
        Some((plural, wanted)) => plural == resource && (wanted == group || group == "*"),
        None => wanted == resource,
    }
}

fn is_account(wanted: &str, user: &str) -> bool {
    user.strip_suffix(wanted).is_some_and(|before| before.is_empty() || before.ends_with(':'))
}
