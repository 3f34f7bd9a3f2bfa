//! `ownerrefs guard`: are the volumes safe, and how do they stay safe without the guard?

mod keep;
mod remove;
mod status;

use std::io::{self, Write};

use anyhow::{Result, ensure};
use owner_references_policy::text::printable;
use ownerrefs_model::snapshot::Scope;

use self::keep::Keeper;
use crate::{
    arguments::{Common, Format, Guard},
    sources::cluster::Reader,
};

/// Returns whether everything is safe.
pub async fn run(command: &Guard, common: &Common) -> Result<bool> {
    let scope = common.only_namespace().map_or(Scope::All, |name| Scope::Namespace(name.into()));
    let keeper = async |is_dry_run| {
        ensure!(common.from.is_empty(), "this command changes a cluster, so it takes no --from");
        ensure!(common.output == Format::Text, "this command prints only text");
        Ok(Keeper { reader: Reader::connect(common).await?, common, is_dry_run })
    };
    match *command {
        Guard::Status { list } => status::run(common, &scope, list).await,
        Guard::Keep { dry_run } => {
            let tally = keeper(dry_run).await?.look().await?.keep(&scope).await?;
            let done = if dry_run { "would be made safe" } else { "made safe" };
            say(&format!("{} {done}, and {} left in danger", tally.saved, tally.failed));
            Ok(tally.failed == 0)
        }
        Guard::Remove { dry_run, yes } => {
            let is_whole = scope == Scope::All;
            ensure!(is_whole, "the guard is removed from the whole cluster, so leave out -n");
            remove::run(&keeper(dry_run).await?, yes).await
        }
    }
}

/// Prints a line at once. A reader that has left does not stop the work.
fn say(line: &str) {
    let _ = writeln!(io::stdout(), "{}", printable(line, 4096));
}
