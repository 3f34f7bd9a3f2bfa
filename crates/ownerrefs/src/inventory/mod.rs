//! What `audit` and `impact` know of a cluster, or of a dump of one.

mod coverage;
pub mod details;
mod from_cluster;
mod from_files;
pub mod kinds;
mod object;
mod target;

use anyhow::Result;
use owner_references_policy::Settings;
use ownerrefs_kube::Live;
use ownerrefs_offline::Manifests;

use self::{coverage::Coverage, kinds::Kinds, object::Texts};
pub use self::{
    from_cluster::{fetch_metadata, read_details},
    object::Object,
    target::Target,
};
use crate::{arguments::Common, live};

/// Objects are named by their index in `objects`.
#[derive(Default)]
pub struct Inventory {
    pub objects: Vec<Object>,
    pub kinds: Kinds,
    pub coverage: Coverage,
    /// Whether the objects come from a cluster. Files may be only a part of one.
    pub is_live: bool,
    /// The object that the command line names.
    pub target: Option<usize>,
    /// The only namespace to report on, without a target.
    pub only: Option<String>,
    texts: Texts,
}

/// What can answer further questions.
pub enum Source {
    Cluster(Live),
    Files(Box<Manifests>),
}

pub async fn gather(
    common: &Common,
    settings: &Settings,
    target: Option<&Target>,
    notes: &mut Vec<String>,
) -> Result<(Inventory, Source)> {
    let only = common.only_namespace().filter(|_| target.is_none()).map(Into::into);
    let mut inventory = Inventory { is_live: common.from.is_empty(), only, ..Inventory::default() };
    if inventory.is_live {
        let live = live::connect(common).await?;
        from_cluster::gather(&live, common, target, &mut inventory, notes).await?;
        return Ok((inventory, Source::Cluster(live)));
    }
    let manifests = from_files::gather(common, settings, target, &mut inventory, notes)?;
    Ok((inventory, Source::Files(Box::new(manifests))))
}

impl Inventory {
    pub fn is_reported(&self, index: usize) -> bool {
        match (self.target, &self.only) {
            (Some(target), _) => index == target,
            (None, Some(only)) => self.objects[index].belongs_to(only),
            (None, None) => true,
        }
    }

    pub fn reported(&self) -> impl Iterator<Item = (usize, &Object)> {
        self.objects.iter().enumerate().filter(|(index, _)| self.is_reported(*index))
    }
}
