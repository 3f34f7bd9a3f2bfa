//! Asks the policy which permissions a change of owner references takes.

use owner_references_policy::{
    cluster::{Access, Cluster, HostError, Query, User, poll_once},
    policy::{
        Request, Rule, Settings, evaluate,
        finding::Owners,
        request::{Operation, Resource},
    },
};
use ownerrefs_model::audit_event::ObjectRef;

use super::replay::Change;

#[derive(Default)]
pub struct Demands {
    pub blocked: Vec<Owners>,
    pub changes_owners: bool,
}

impl Demands {
    pub fn of(Change { old, new, .. }: Change, object: &ObjectRef, settings: &Settings) -> Self {
        let operation = if old.is_some() { Operation::Update } else { Operation::Create };
        let (group, resource) = (object.api_group.to_string(), object.resource.to_string());
        let resource = Resource { group, resource, ..Resource::default() };
        let mut request = Request { operation, resource, ..Request::default() };
        request.subresource = object.subresource.to_string();
        request.namespace = object.namespace.to_string();
        request.name = object.name.to_string();
        request.new.metadata.owner_references = new;
        request.old.metadata.owner_references = old.unwrap_or_default();

        let mut demands = Self::default();
        let decision = poll_once(evaluate(&request, settings, &DenyAll));
        for (_, finding) in decision.into_iter().flat_map(|it| it.findings) {
            match finding.rule {
                Rule::BlockOwnerDeletion => demands.blocked.extend(finding.owners().cloned()),
                Rule::ChangeOwners => demands.changes_owners = true,
                _ => {}
            }
        }
        demands
    }
}

/// A cluster that denies every access review, so that the policy names every permission that it checks.
struct DenyAll;

impl Cluster for DenyAll {
    async fn review(&self, _: &User, _: &Access) -> Result<bool, HostError> {
        Ok(false)
    }

    async fn get(&self, _: &Query<'_>, _: &str) -> Result<Option<String>, HostError> {
        Err(HostError::KindNotGranted)
    }

    async fn list(&self, _: &Query<'_>) -> Result<String, HostError> {
        Err(HostError::KindNotGranted)
    }
}
