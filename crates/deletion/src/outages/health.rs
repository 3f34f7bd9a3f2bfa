//! Whether a Service or a Node answers, as far as the snapshot tells.

use ownerrefs_model::{
    kinds::names::{ENDPOINT_SLICE, Kind, NODE, POD, SERVICE},
    report::{Likelihood, ObjectName},
    snapshot::{Details, Link, Object},
};

use super::{Outage, Outages};
use crate::steps::{Rank, Step};

const NOT_IN_FILES: &str = "is gone, or was left out of the files";

/// A Service that does not answer.
pub struct Down {
    /// Starts with "Service".
    pub words: String,
    pub likelihood: Likelihood,
    pub is_foreseen: bool,
    /// What to try before giving up on the Service or Node.
    pub first_step: Option<Step>,
}

impl Outages<'_> {
    /// The words for a missing object, and how sure its absence is. `None` if the snapshot does not cover the object.
    fn absence(&self, kind: Kind, namespace: &str) -> Option<(&'static str, Likelihood)> {
        match (self.graph.is_live, self.graph.coverage.has(kind, namespace)) {
            (true, true) => Some(("is gone", Likelihood::Certain)),
            (true, false) => None,
            (false, true) => Some((NOT_IN_FILES, Likelihood::Likely)),
            (false, false) => Some((NOT_IN_FILES, Likelihood::Possible)),
        }
    }

    pub(super) fn service(&self, link: &Link) -> Option<Down> {
        let (graph, namespace) = (self.graph, link.namespace.as_deref().unwrap_or_default());
        let name = ObjectName::new("v1", SERVICE.1, namespace, &link.name);
        let down = |state: &str, likelihood| Down {
            words: format!("{name} {state}"),
            likelihood,
            is_foreseen: false,
            first_step: None,
        };
        let Some(service) = graph.find(SERVICE, namespace, &link.name) else {
            let (state, likelihood) = self.absence(SERVICE, namespace)?;
            let get = self.kubectl.on("get", &name, &["--ignore-not-found"]);
            let check = Rank::Unblock
                .step("Make sure that the Service is gone. If so, this prints nothing:", get);
            let first_step = (likelihood < Likelihood::Certain).then_some(check);
            return Some(Down { first_step, ..down(state, likelihood) });
        };
        let foreseen = |state| Some(Down { is_foreseen: true, ..down(state, Likelihood::Likely) });
        if (self.is_deleted)(service) {
            return foreseen("would be deleted too");
        } else if self.loses_its_pods(&graph[service]) {
            return foreseen("would lose all its pods");
        }
        let slices: Vec<_> =
            graph.users(service, ENDPOINT_SLICE).map(|it| &graph[it].details).collect();
        let is_known =
            !slices.is_empty() || (graph.is_live && graph.coverage.has(ENDPOINT_SLICE, namespace));
        let answers = matches!(&graph[service].details, Details::Service { r#type, .. } if r#type == "ExternalName")
            || slices
                .iter()
                .any(|it| matches!(it, Details::EndpointSlice { has_ready_endpoint: true }));
        if answers || !is_known {
            return None;
        }
        let advice = "Bring back the pods behind the Service. This shows its selector:";
        let first_step = Some(Rank::Unblock.step(advice, self.kubectl.describe(&name)));
        Some(Down { first_step, ..down("has no ready endpoint", Likelihood::Likely) })
    }

    /// A pod whose owner stays is replaced.
    fn loses_its_pods(&self, service: &Object) -> bool {
        let Details::Service { selector, .. } = &service.details else { return false };
        let selected = self.graph.all().filter(|(_, it)| {
            it.namespace == service.namespace
                && it.is(POD)
                && selector.iter().all(|(key, value)| it.label(key) == value.as_deref())
        });
        let mut selected = selected.filter(|_| !selector.is_empty()).peekable();
        selected.peek().is_some()
            && selected.all(|(index, pod)| {
                (self.is_deleted)(index) && self.graph.owners(pod).all(self.is_deleted)
            })
    }

    /// The Node of a pod or a VolumeAttachment, if it is gone or not ready.
    pub fn node(&self, index: usize) -> Option<Outage> {
        let from = &self.graph[index];
        let link = from.links.iter().find(|link| link.kind == NODE)?;
        let object = ObjectName::new("v1", NODE.1, "", &link.name);
        let Some(node) = self.graph.follow(from, link) else {
            // Nearly every dump of pods leaves their Nodes out.
            let (state, likelihood) =
                self.absence(NODE, "").filter(|it| it.1 > Likelihood::Possible)?;
            return Some(Outage::new(object, state, likelihood, Vec::new()));
        };
        let is_down = matches!(self.graph[node].details, Details::Node { is_ready: Some(false) });
        let advice =
            "Bring the node back, so that its kubelet can finish. This shows why it is not ready:";
        (is_down && !(self.is_deleted)(node)).then(|| {
            let steps = vec![Rank::Cure.step(advice, self.kubectl.describe(&object))];
            Outage::new(object, "is not ready", Likelihood::Likely, steps)
        })
    }
}
