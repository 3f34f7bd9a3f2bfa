//! `ownerrefs guard remove`.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use anyhow::{Result, bail};
use ownerrefs_deletion::safekeeping::endangered;
use ownerrefs_kube::Write;
use ownerrefs_model::{
    snapshot::{
        Details, Object, Scope,
        annotations::{ARGO_CD_TRACKING, HELM_RELEASE},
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
    let mut look = keeper.look().await?;
    let is_installed = look.snapshot.objects().iter().any(is_of_guard);
    let mut parts = look.snapshot.objects().iter().filter(|it| is_of_guard(it));
    if let Some(installer) = parts.find_map(installer) {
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
    for count in 1.. {
        let tally = look.keep(&Scope::All).await?;
        let unlisted = some_of(look.snapshot.coverage.unlisted());
        if !unlisted.is_empty() {
            bail!("the guard stays, since it may be keeping what could not be listed: {unlisted}");
        } else if !is_installed {
            say("no guard is installed");
            return Ok(true);
        } else if tally.failed > 0 {
            return stays("not everything that it keeps could be made safe");
        }
        let endangered = some_of(endangered(&look.snapshot));
        quiet = if endangered.is_empty() && tally.saved == 0 { quiet + 1 } else { 0 };
        if quiet == QUIET_LOOKS || (keeper.is_dry_run && endangered.is_empty()) {
            break;
        } else if !endangered.is_empty() && (count == MOST_LOOKS || keeper.is_dry_run) {
            return stays(&format!(
                "a deletion that is under way would take {endangered}: see `ownerrefs audit`"
            ));
        } else if count >= MOST_LOOKS {
            return stays("owners are still being deleted");
        }
        tokio::time::sleep(PAUSE).await;
        look = keeper.look().await?;
    }

    // Without its policy no binding counts, so the guard goes all at once.
    let mut guard = Vec::from_iter(look.snapshot.objects().iter().filter(|it| is_of_guard(it)));
    guard.sort_by_key(|it| matches!(it.details, Details::GuardBinding(_)));
    for name in guard.into_iter().map(Object::name) {
        look.write(&name, Write::Delete).await?;
        look.report(&name, "deleted");
    }
    if keeper.is_dry_run {
        return Ok(true);
    }
    // An owner may have gone since the last look, and the garbage collector pauses before it tries again.
    let mut afterwards = keeper.look().await?;
    afterwards.snapshot.extend(look.snapshot.into_objects().into_iter().filter(is_of_guard));
    Ok(afterwards.keep(&Scope::All).await?.failed == 0)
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
