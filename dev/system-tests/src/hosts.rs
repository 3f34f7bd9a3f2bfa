//! The built module on a host with no cluster.

use std::sync::{Arc, LazyLock};

use corpus::StandIn;
use devhost::{
    admission::Policy,
    calls::{Call, ContextAwareResource, Host},
    masks::masked,
    metadata::Metadata,
};
use serde_json::{Value, json};
use testkit::fixtures::{Fixture, HostFaults};

use crate::MODULE;

/// A host that answers from `objects`, and the cluster behind it.
pub fn host(objects: &[Value], faults: &HostFaults) -> (Host, Arc<StandIn>) {
    static READABLE: LazyLock<Vec<ContextAwareResource>> = LazyLock::new(|| {
        let metadata = testkit::yaml(&testkit::read("metadata.yml"));
        serde_json::from_value::<Metadata>(metadata).unwrap().context_aware_resources
    });
    let cluster = Arc::new(StandIn::new(objects, faults));
    let asked = cluster.clone();
    let backend = Arc::new(move |call: &Call| {
        let payload = match call {
            Call::CanI { request, .. } => json!({"subject_access_review": request}),
            // The fields of the call's one variant.
            lookup => json!(lookup).as_object().unwrap().values().next().unwrap().clone(),
        };
        let reply = asked.answer_kubewarden(&payload)?;
        Ok(masked(call, serde_json::from_str(&reply).unwrap()).to_string())
    });
    (Host { readable: READABLE.clone(), backend }, cluster)
}

/// The built module's AdmissionResponse to a fixture, and how many calls reached the cluster.
pub fn run(fixture: &Fixture) -> (Value, usize) {
    let (host, cluster) = host(&fixture.cluster, &fixture.host);
    (Policy::new(&MODULE, fixture.settings.clone(), host).admit(&fixture.request), cluster.calls())
}
