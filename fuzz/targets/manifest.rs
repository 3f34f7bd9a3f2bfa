#![no_main]

use std::sync::LazyLock;

use owner_references_policy::cluster::{Access, User};
use ownerrefs_offline::{Manifests, manifest::read_single};

/// Copying the default roles would take most of each run.
static EMPTY: LazyLock<Manifests> = LazyLock::new(|| {
    let mut manifests = Manifests::new("default");
    manifests.rbac.roles.clear();
    manifests.rbac.bindings.clear();
    manifests
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut manifests = EMPTY.clone();
    for error in
        [manifests.read("f", bytes).err(), read_single("f", bytes).err()].into_iter().flatten()
    {
        assert!(
            (1..=bytes.len() + 1).contains(&error.location.line)
                && !error.to_string().contains(char::is_control)
        );
    }
    let access = Access { namespace: "default".into(), ..Access::default() };
    manifests.rbac.allows(&User::with_implicit_groups("u"), &access);
});
