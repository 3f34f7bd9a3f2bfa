//! Libraries that are known to make a blocking reference, for source that does not vendor them.

use ownerrefs_model::{
    kinds::names::{Kind, MUTATING_WEBHOOKS, NAMESPACE, VALIDATING_WEBHOOKS},
    operator_source::{Reference, SourceKind},
};

use crate::{code::Code, reach::Reach};

/// Knative's webhooks make their Namespace a blocking owner of their configuration. Each entry is a package below
/// this path, with the kind of its configuration, as its `configmaps.go`, `defaulting.go` or `reconcile_config.go` shows.
const KNATIVE: &str = "knative.dev/pkg/webhook/";
const WEBHOOKS: [(&str, Kind); 3] = [
    ("configmaps", VALIDATING_WEBHOOKS),
    ("resourcesemantics/defaulting", MUTATING_WEBHOOKS),
    ("resourcesemantics/validation", VALIDATING_WEBHOOKS),
];
const CONSTRUCTORS: [&str; 2] = ["NewAdmissionController", "NewAdmissionControllerWithConfig"];

fn kind((group, name): Kind) -> SourceKind {
    SourceKind { name: name.into(), group: Some(group.into()), hints: Default::default() }
}

pub fn find(code: &Code, reach: &Reach) -> Vec<Reference> {
    let calls = CONSTRUCTORS.iter().flat_map(|name| code.calls_of(name));
    let references = calls.filter_map(|&call| {
        let (package, position) = (&code[code.named_function(call)?.package], code[call].position);
        let path = package.path.strip_prefix(KNATIVE).filter(|_| !package.is_loaded)?;
        let dependents = vec![kind(WEBHOOKS.iter().find(|it| it.0 == path)?.1)];
        let reference = Reference::new(code.place(position), Some(kind(NAMESPACE)));
        Some(Reference { dependents, programs: reach.programs(code, position)?, ..reference })
    });
    references.collect()
}
