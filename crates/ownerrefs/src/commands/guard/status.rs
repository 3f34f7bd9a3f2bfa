//! `ownerrefs guard status`.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use ownerrefs_deletion::safekeeping::{Claim, Status, status};
use ownerrefs_model::{
    snapshot::Scope,
    words::{counted, some_of},
};

use super::say;
use crate::{
    arguments::{Common, Format},
    output, sources,
};

/// Without `--list`, so many kept objects fit the screen.
const MOST_KEPT_SHOWN: usize = 10;

pub async fn run(common: &Common, scope: &Scope, lists_all: bool) -> Result<bool> {
    let mut notes = Vec::new();
    let (snapshot, ..) = sources::read(common, &[], (&[], &[]), &mut notes).await?;
    let status = status(&snapshot, scope);
    match common.output {
        Format::Json => crate::unless_reader_left(output::print_json(&status))?,
        Format::Text => print(&status, snapshot.is_live, lists_all),
        _ => bail!("guard status prints text or json"),
    }
    notes.extend(snapshot.coverage.gaps_in_words(snapshot.objects(), |_| true));
    output::write_notes(&notes)?;
    let unread = some_of(&status.incomplete);
    ensure!(unread.is_empty(), "the result is incomplete: could not read {unread}");
    Ok(status.kept.iter().all(|it| it.is_safe))
}

fn print(status: &Status, is_live: bool, lists_all: bool) {
    say(match (status.in_force, is_live && status.incomplete.is_empty()) {
        (true, _) => "The guard is in force for:",
        (false, true) => {
            "The guard is not in force. With `kubectl apply -k deploy/guard`, there would be:"
        }
        (false, false) => {
            "No guard is in force in what was read. With `kubectl apply -k deploy/guard`, there would be:"
        }
    });
    status.bindings.iter().for_each(|binding| say(&format!("  {binding}")));
    for wanted in ["locked", "guarded", "unprotected"] {
        let claims = Vec::from_iter(status.claims.iter().filter(|it| it.protection == wanted));
        say(&counted(claims.len(), &format!("{wanted} claim")));
        let mut by_reason: BTreeMap<_, Vec<&Claim>> = BTreeMap::new();
        claims.into_iter().for_each(|claim| by_reason.entry(claim.reason).or_default().push(claim));
        for (reason, claims) in by_reason {
            let mut policies: BTreeMap<_, usize> = BTreeMap::new();
            claims.iter().for_each(|it| *policies.entry(&it.reclaim_policy).or_default() += 1);
            let policies =
                some_of(policies.iter().map(|(policy, count)| format!("{count} {policy}")));
            say(&format!("  {}: {reason} (reclaim policy: {policies})", claims.len()));
            for Claim { object, reclaim_policy, .. } in claims.iter().filter(|_| lists_all) {
                say(&format!("    {object} ({reclaim_policy})"));
            }
        }
    }
    for (kind, count) in &status.routine_owners {
        say(&format!(
            "{kind} looks routine, and owns {}: add it to disposableOwners if they should go with it",
            counted(*count, "guarded claim")
        ));
    }
    let (safe, at_risk): (Vec<_>, Vec<_>) = status.kept.iter().partition(|it| it.is_safe);
    for (kept, state) in [
        (at_risk, "being kept by the guard alone: run `ownerrefs guard keep`"),
        (safe, "kept and safe: `ownerrefs audit` has the choices"),
    ] {
        let shown = if lists_all { kept.len() } else { kept.len().min(MOST_KEPT_SHOWN) };
        if !kept.is_empty() {
            say(&format!("{} {state}", counted(kept.len(), "object")));
        }
        kept[..shown].iter().for_each(|it| say(&format!("  {}: {}", it.object, it.reason)));
        if shown < kept.len() {
            say(&format!("  and {} more (--list shows all)", kept.len() - shown));
        }
    }
    if status.in_force && status.kept.is_empty() && status.incomplete.is_empty() {
        say("nothing is being kept");
    }
}
