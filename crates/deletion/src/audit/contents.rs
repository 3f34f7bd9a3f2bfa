//! Why a Namespace or a CRD is not emptied, where its contents do not tell.

use std::collections::HashSet;

use ownerrefs_model::snapshot::details::{Details, Namespace};

use super::{
    cause::{Cause, Effect, Node},
    diagnosis::{Diagnosis, outage},
};
use crate::{conditions, outages::Outage};

impl<'a> Diagnosis<'a> {
    /// What keeps a Namespace or a CRD from being emptied, apart from the objects that are `left`.
    pub fn of_contents(&self, index: usize, left: &[usize]) -> Vec<Node<'a>> {
        let (graph, outages) = (self.graph, self.outages);
        let Details::Namespace(namespace) = &graph[index].details else {
            let conversion = outages.conversions.get(&index);
            return Vec::from_iter(conversion.map(|it| outage(Effect::HidesInstances, it)));
        };
        let mut silent: Vec<_> = outages.hiding_contents().cloned().collect();
        // A condition may be older than the cure, and a cluster has just told which APIs answer.
        for api_version in conditions::silent_apis(namespace).into_iter().filter(|_| !graph.is_live)
        {
            let found = outages.silent_api(api_version);
            let is_new = |new: &Outage| silent.iter().all(|it| it.object.name != new.object.name);
            silent.extend(found.filter(is_new));
        }
        let silent = silent.iter().map(|it| outage(Effect::HidesKinds, it));
        silent.chain(self.reported(index, namespace, left)).collect()
    }

    /// What only the Namespace's conditions tell.
    fn reported(&self, index: usize, namespace: &'a Namespace, left: &[usize]) -> Vec<Node<'a>> {
        let (graph, mut causes) = (self.graph, Vec::new());
        let left = || left.iter().map(|it| &graph[*it]);
        if let Some(webhooks) = conditions::failed_deletion(namespace) {
            let dead = webhooks.iter().filter_map(|name| self.outages.webhook(name));
            let dead = dead.map(|it| outage(None, it)).collect();
            causes.push(Cause::FailedDeletion(index, webhooks).over(dead));
        }
        for (kind, name) in conditions::protected(namespace) {
            if !left().any(|it| *it.kind == *kind && it.metadata.name == name) {
                causes.push(Cause::UnexaminedKept { namespace: index, kind, name }.alone());
            }
        }
        let kinds: HashSet<_> = left().map(|it| it.group_and_kind()).collect();
        let seen =
            Vec::from_iter(kinds.iter().filter_map(|&it| Some(graph.kinds.find(it)?.full_name())));
        let unlisted = graph.coverage.unlisted();
        for resource in conditions::remaining(namespace) {
            let is_among = |names: &[String]| names.iter().any(|it| it == resource);
            if !is_among(&seen) && (!graph.is_live || is_among(&unlisted)) {
                causes.push(Cause::UnexaminedResource(index, resource).alone());
            }
        }
        let carried: HashSet<_> =
            left().flat_map(|it| &it.metadata.finalizers).map(String::as_str).collect();
        let mut unseen = conditions::finalizers(namespace);
        unseen.retain(|it| !carried.contains(it));
        if !unseen.is_empty() && (!graph.is_live || !unlisted.is_empty()) {
            causes.push(Cause::UnexaminedFinalizers(unseen).alone());
        }
        causes
    }
}
