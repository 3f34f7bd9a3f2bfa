//! `ownerrefs impact`: what would this deletion do?

use anyhow::Result;
use ownerrefs_deletion::impact::{Options, deleted, impact};
use ownerrefs_model::{report::Report, snapshot::Scope};

use crate::{
    arguments::{Common, Impact},
    sources::{self, Backend, target::Target},
};

pub async fn run(arguments: &Impact, common: &Common) -> Result<Report> {
    let (target, mut notes) = (Target::parse(&arguments.target)?, Vec::new());
    let (mut snapshot, scope, backend) =
        sources::read(common, &[], Some(&target), &mut notes).await?;
    let Scope::Object(target) = scope else { unreachable!("a target was asked for") };
    let options = Options { target, cascade: arguments.cascade };
    if let Backend::Cluster(reader) = backend {
        let deleted = deleted(&snapshot, &options);
        reader.read_details(&mut snapshot, &deleted).await;
    }
    let mut report = impact(&snapshot, &options);
    report.notes.splice(..0, notes);
    Ok(report)
}
