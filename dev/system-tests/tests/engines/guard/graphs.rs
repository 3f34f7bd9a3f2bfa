//! Seeded graphs of owners. A few lines here foretell each cascade, and the real garbage collector confirms them.

use fastrand::Rng;
use serde_json::Value;
use testkit::{
    cases::{namespace, reference_to},
    in_parallel,
    objects::{claim, config_map, owned},
    pick, seed, size,
};

use super::{Cluster, bound_claim, labelled};
use crate::engine::Engine;

struct Member {
    object: Value,
    is_protected: bool,
    /// Whether deleting the first member would take this one, were there no guard.
    is_reached: bool,
}

/// ConfigMaps that own each other, and then PVCs that they own.
fn create_graph(cluster: &Cluster, index: usize, orphans: bool, random: &mut Rng) -> Vec<Member> {
    let (space, owners) = (format!("graphs-{}", index % 10), random.usize(2..=4));
    let mut members: Vec<Member> = Vec::new();
    for place in 0..owners + random.usize(1..=2) {
        let count = if place == 0 { 0 } else { pick(random, &[0, 1, 1, 1, 1, 2]) };
        let chosen = random.choose_multiple(&members[..place.min(owners)], count);
        let references =
            Vec::from_iter(chosen.iter().map(|owner| reference_to(&owner.object, false)));
        let is_reached =
            place == 0 || (!orphans && count > 0 && chosen.iter().all(|it| it.is_reached));
        let (name, is_bound) = (format!("g{index}-{place}"), random.u8(..4) > 0);
        let label =
            pick(random, &[None, None, None, Some(true), Some(false)]).filter(|_| place >= owners);
        let mut object = match place < owners {
            true => config_map(&space, &name),
            false if is_bound => bound_claim(&space, &name, &[]),
            false => claim(&space, &name),
        };
        if let Some(protect) = label {
            object = labelled(object, protect);
        }
        let object = cluster.admin.create(&owned(object, &references)).ok();
        let is_protected = label.unwrap_or(place >= owners);
        members.push(Member { object, is_protected, is_reached });
    }
    members
}

pub fn nothing_protected_is_lost_and_nothing_else_is_refused(cluster: &Cluster, engine: Engine) {
    let hasty = cluster.admin.acting_as("hasty");
    cluster
        .admin
        .ensure(&Vec::from_iter((0..10).map(|index| namespace(&format!("graphs-{index}")))));
    let graphs = in_parallel(4, &Vec::from_iter(0..size(100, 300)), |&index| {
        let random = &mut Rng::with_seed(seed() * 1000 + index as u64);
        let propagation =
            pick(random, &["Background", "Background", "Foreground", "Foreground", "Orphan"]);
        let members = create_graph(cluster, index, propagation == "Orphan", random);
        let reaches_protected = members.iter().any(|it| it.is_reached && it.is_protected);
        let reply = cluster.admin.delete(&members[0].object, propagation);
        let is_refused = reaches_protected && engine != Engine::Kubernetes;
        assert_eq!(reply.code == 403, is_refused, "graph {index}: {reply:?}");
        let reply = if is_refused { hasty.delete(&members[0].object, propagation) } else { reply };
        reply.ok();
        members
    });
    let members = Vec::from_iter(graphs.iter().flatten());
    for Member { object, is_protected, .. } in members.iter().filter(|it| it.is_reached) {
        if *is_protected {
            cluster.assert_kept(object)
        } else {
            cluster.admin.wait_until_gone(object)
        }
    }
    members.iter().filter(|it| !it.is_reached).for_each(|it| cluster.assert_untouched(&it.object));

    let kept = Vec::from_iter(members.iter().filter(|it| it.is_reached && it.is_protected));
    assert!((20..graphs.len()).contains(&kept.len()), "one-sided graphs: {} kept", kept.len());
    // The garbage collector would go on trying, and slow the rest of the test.
    kept.iter().for_each(|it| drop(hasty.delete(&it.object, "Background").ok()));
}
