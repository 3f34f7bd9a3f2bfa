//! Libraries that are known to make a blocking reference, for source that does not vendor them.

use ownerrefs_model::{
    kinds::names::{Kind, MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS},
    operator_source::{Place, Reference, SourceKind},
};

use crate::{code::Code, reach::Reach};

/// An import path, the function that starts the work, the owner, which is in the core group, and the dependent.
/// Each entry was checked in the library's source, in the file that its comment names.
const LIBRARIES: [(&str, &str, &str, Kind); 4] = [
    // configmaps.go
    (
        "knative.dev/pkg/webhook/configmaps",
        "NewAdmissionController",
        "Namespace",
        VALIDATING_WEBHOOKS,
    ),
    // defaulting.go
    (
        "knative.dev/pkg/webhook/resourcesemantics/defaulting",
        "NewAdmissionController",
        "Namespace",
        MUTATING_WEBHOOKS,
    ),
    // reconcile_config.go
    (
        "knative.dev/pkg/webhook/resourcesemantics/validation",
        "NewAdmissionController",
        "Namespace",
        VALIDATING_WEBHOOKS,
    ),
    (
        "knative.dev/pkg/webhook/resourcesemantics/validation",
        "NewAdmissionControllerWithConfig",
        "Namespace",
        VALIDATING_WEBHOOKS,
    ),
];

fn kind(group: &str, name: &str) -> SourceKind {
    SourceKind { name: name.into(), group: Some(group.into()), hints: Default::default() }
}

pub fn find(code: &Code, reach: &Reach) -> Vec<Reference> {
    let calls = LIBRARIES
        .iter()
        .flat_map(|entry| code.calls_of(entry.1).iter().map(move |call| (entry, *call)));
    let references = calls.filter_map(|(&(path, _, owner, dependent), call)| {
        let (package, position) = (&code[code.named_function(call)?.package], code[call].position);
        (package.path == path && !package.is_loaded).then_some(())?;
        let dependents = vec![kind(dependent.0, dependent.1)];
        let place = Place { file: code[position.file].path.clone(), line: position.line };
        Some(Reference {
            dependents,
            programs: reach.programs(code, position)?,
            ..Reference::new(place, Some(kind("", owner)))
        })
    });
    references.collect()
}
