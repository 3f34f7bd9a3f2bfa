//! `ownerrefs guard remove`.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use anyhow::{Result, ensure};
use ownerrefs_deletion::safekeeping::endangered;
use ownerrefs_kube::Write;
use ownerrefs_model::{
    snapshot::{
        Object, Scope,
        annotations::{ARGO_CD_TRACKING, HELM_RELEASE},
        details::Details,
    },
    words::some_of,
};

use super::{keep::Keeper, say};

/// The guard goes only after this many looks in a row have found nothing new.
const QUIET_LOOKS: usize = 2;
const MOST_LOOKS: usize = 30;
const PAUSE: Duration = Duration::from_secs(1);

fn is_of_guard(object: &Object) -> bool {
    matches!(object.details, Details::GuardPolicy(_) | Details::GuardBinding(_))
}

/// Returns whether the guard is gone, or with a dry run would be.
pub async fn run(keeper: &Keeper<'_>, is_confirmed: bool) -> Result<bool> {
    let mut snapshot = keeper.read().await?;
    let is_installed = snapshot.objects().iter().any(is_of_guard);
    if let Some(installer) =
        snapshot.objects().iter().filter(|it| is_of_guard(it)).find_map(installer)
    {
        say(&format!(
            "The guard was installed by {installer}, which puts it back unless you take it out of your values or manifests."
        ));
    }
    if is_installed && !is_confirmed && !keeper.is_dry_run && io::stdin().is_terminal() {
        say(
            "Make what is being kept safe, and then remove the guard from the whole cluster? [y/N]",
        );
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        if !["y", "yes"].contains(&&*answer.trim().to_lowercase()) {
            return stays("you did not confirm");
        }
    }

    let mut quiet = 0;
    for look in 1.. {
        let tally = keeper.keep(&snapshot, &Scope::All).await?;
        let unlisted = some_of(snapshot.coverage.unlisted());
        ensure!(
            unlisted.is_empty(),
            "the guard stays, since it may be keeping what could not be listed: {unlisted}"
        );
        if !is_installed {
            say("no guard is installed");
            return Ok(true);
        } else if tally.failed > 0 {
            return stays("not everything that it keeps could be made safe");
        }
        let endangered = some_of(endangered(&snapshot).iter().map(ToString::to_string));
        quiet = if endangered.is_empty() && (tally.saved == 0 || keeper.is_dry_run) {
            quiet + 1
        } else {
            0
        };
        if quiet == QUIET_LOOKS {
            break;
        } else if !endangered.is_empty() && (look == MOST_LOOKS || keeper.is_dry_run) {
            return stays(&format!(
                "a deletion that is under way would take {endangered}: see `ownerrefs audit`"
            ));
        } else if look >= MOST_LOOKS {
            return stays("owners are still being deleted");
        } else if keeper.is_dry_run {
            break;
        }
        tokio::time::sleep(PAUSE).await;
        snapshot = keeper.read().await?;
    }

    // Without its policy no binding counts, so the guard goes all at once.
    let mut guard = Vec::from_iter(snapshot.objects().iter().filter(|it| is_of_guard(it)));
    guard.sort_by_key(|it| matches!(it.details, Details::GuardBinding(_)));
    for name in guard.into_iter().map(Object::name) {
        keeper.write(&snapshot, &name, Write::Delete).await?;
        say(&format!("{name}: deleted{}", if keeper.is_dry_run { " (dry run)" } else { "" }));
    }
    if keeper.is_dry_run {
        return Ok(true);
    }
    // An owner may have gone since the last look, and the garbage collector pauses before it tries again.
    let mut afterwards = keeper.read().await?;
    afterwards.extend(snapshot.into_objects().into_iter().filter(is_of_guard));
    Ok(keeper.keep(&afterwards, &Scope::All).await?.failed == 0)
}

fn stays(reason: &str) -> Result<bool> {
    say(&format!("the guard stays, since {reason}"));
    Ok(false)
}

fn installer(object: &Object) -> Option<String> {
    let of_flux = ["helm", "kustomize"]
        .into_iter()
        .find_map(|it| object.label(&format!("{it}.toolkit.fluxcd.io/name")));
    let of_argo_cd = object.annotation(ARGO_CD_TRACKING).and_then(|it| it.split(':').next());
    let tools = [
        ("Flux, as part of", of_flux),
        ("the Argo CD Application", of_argo_cd.or(object.label("app.kubernetes.io/instance"))),
        ("the Helm release", object.annotation(HELM_RELEASE)),
    ];
    tools.into_iter().find_map(|(tool, name)| Some(format!("{tool} {:?}", name?)))
}
