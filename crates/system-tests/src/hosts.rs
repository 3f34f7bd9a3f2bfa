//! Hosts with no cluster: the offline authorizer stands in for the API server.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use base64::prelude::*;
use devhost::{
    admission::Policy,
    calls::{Call, ContextAwareResource, Host, not_found},
    metadata::Metadata,
};
use owner_references_policy::{
    Cluster,
    cluster::{Access, Query, User, now},
};
use ownerrefs_offline::{
    Manifests,
    manifest::read_single,
    write::{Write, requester},
};
use serde_json::{Value, json};
use testkit::{
    cases::Case,
    fixtures::{Fixture, HostFaults},
};

use crate::MODULE;

/// The text of a failure that a fixture asks for.
pub const FAILURE: &str = "connection refused";

/// A cluster with these objects.
pub fn manifests(objects: &[Value]) -> Manifests {
    static DEFAULTS: std::sync::LazyLock<Manifests> =
        std::sync::LazyLock::new(|| Manifests::new("default"));
    let mut manifests = DEFAULTS.clone();
    manifests.read("cluster", json!(objects).to_string().as_bytes()).unwrap();
    manifests
}

/// A host that answers from `objects`, and a count of the calls that got as far as the cluster.
pub fn host(objects: &[Value], faults: &HostFaults) -> (Host, Arc<AtomicUsize>) {
    static READABLE: std::sync::LazyLock<Vec<ContextAwareResource>> =
        std::sync::LazyLock::new(|| {
            serde_saphyr::from_str::<Metadata>(&testkit::read("metadata.yml"))
                .unwrap()
                .context_aware_resources
        });
    let (manifests, failing, calls) =
        (manifests(objects), faults.failing_calls.clone(), Arc::new(AtomicUsize::new(0)));
    let counter = calls.clone();
    let backend = Arc::new(move |call: &Call| match counter.fetch_add(1, Ordering::Relaxed) + 1 {
        position if failing.contains(&position) => Err(FAILURE.into()),
        _ => now(answer(&manifests, call)).unwrap().map(|reply| call.masked(reply).to_string()),
    });
    (
        Host { readable: if faults.no_lookups { Vec::new() } else { READABLE.clone() }, backend },
        calls,
    )
}

async fn answer(cluster: &Manifests, call: &Call) -> Result<Value, String> {
    let query = |api_version, kind, namespace| Query {
        api_version,
        kind,
        namespace,
        fields: &[],
        fresh: false,
    };
    let json = match call {
        Call::CanI { request, .. } => {
            let (asked, or_empty) = (&request.resource_attributes, |text: &Option<String>| {
                text.clone().unwrap_or_default()
            });
            let access = Access {
                verb: asked.verb.clone(),
                group: or_empty(&asked.group),
                version: or_empty(&asked.version),
                resource: asked.resource.clone(),
                subresource: or_empty(&asked.subresource),
                namespace: or_empty(&asked.namespace),
                name: or_empty(&asked.name),
            };
            let user = User {
                name: request.user.clone(),
                groups: request.groups.clone().unwrap_or_default(),
            };
            return Ok(json!({"allowed": cluster.rbac.allows(&user, &access)}));
        }
        Call::Get { api_version, kind, name, namespace, .. } => {
            let found =
                cluster.get(&query(api_version, kind, namespace.as_deref()), name).await.unwrap();
            found.ok_or_else(|| not_found(api_version, kind, name, namespace.as_deref()))?
        }
        Call::ListAll { api_version, kind, .. } => {
            cluster.list(&query(api_version, kind, None)).await.unwrap()
        }
        Call::ListNamespace { api_version, kind, namespace, .. } => {
            cluster.list(&query(api_version, kind, Some(namespace))).await.unwrap()
        }
    };
    Ok(serde_json::from_str(&json).unwrap())
}

/// The built module's AdmissionResponse to a fixture, and how many calls reached the cluster.
pub fn run(fixture: &Fixture) -> (Value, usize) {
    let (host, calls) = host(&fixture.cluster, &fixture.host);
    let policy =
        Policy { module: &MODULE, settings: fixture.settings.clone(), mutating: true, host };
    (policy.admit(&fixture.request), calls.load(Ordering::Relaxed))
}

/// The decoded patch of an AdmissionResponse, or null.
pub fn patch_of(response: &Value) -> Value {
    response["patch"].as_str().map_or(Value::Null, |patch| {
        serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap()
    })
}

/// A case as a fixture: the request that the API server would show to a mutating webhook.
pub fn fixture_of(case: &Case, settings: Value) -> Fixture {
    let cluster = [case.definitions(), case.rbac()].concat();
    let document =
        |object: &Value| read_single("case", object.to_string().as_bytes()).unwrap().unwrap();
    let (object, old) = (document(&case.object()), case.existing.as_ref().map(document));
    let user = requester(&case.user.name, case.user.group.as_slice());
    let mapping = manifests(&case.definitions())
        .catalog
        .mapping(object.text("/apiVersion"), object.text("/kind"));
    let write = Write {
        object: &object,
        old: old.as_ref(),
        user: &user,
        subresource: &case.subresource,
        default_namespace: &case.namespace,
    };
    let request = write.to_request(mapping).unwrap();
    Fixture {
        name: case.name.clone(),
        settings,
        request,
        cluster,
        host: HostFaults::default(),
        expect: Default::default(),
    }
}
