//! Load, and the loss of the API server.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use system_tests::{chart::kustomize, installation::Installation};
use testkit::{
    api::Api,
    assert_mentions,
    cases::definition,
    control_plane::{ControlPlane, Plugin},
    in_parallel,
    objects::*,
    text, until, yaml,
};

/// Two users, of whom the first may block Widgets. CEL cannot settle a custom owner.
fn writers(plane: &ControlPlane) -> [Api; 2] {
    plane.api.ensure(&[definition(&yaml("{group: example.com, kind: Widget, plural: widgets}"))]);
    let rules = [
        rule("", "configmaps", &["create"]),
        rule("example.com", "widgets/finalizers", &["update"]),
    ];
    [tenant(&plane.api, "permitted", &rules), tenant(&plane.api, "unpermitted", &rules[..1])]
}

/// Each has an owner of its own, so that no answer comes from the host's cache.
fn child(index: usize) -> Value {
    let name = format!("w{index}");
    owned(
        config_map(["permitted", "unpermitted"][index % 2], &name),
        &[blocking("example.com/v1", "Widget", &name)],
    )
}

#[test]
fn two_workers_answer_200_concurrent_writes() {
    let plane = ControlPlane::start(Plugin::Off);
    let writers = writers(&plane);
    let installed = Installation::new(&plane, &kustomize("enforce"));
    let (indices, start) = (Vec::from_iter(0..200), std::sync::Barrier::new(200));
    let replies = in_parallel(200, &indices, |&index| {
        start.wait();
        writers[index % 2].create(&child(index))
    });
    for pair in replies.chunks(2) {
        assert_eq!(pair[0].code, 201, "{}", pair[0].body);
        assert_mentions(pair[1].refusal(), &["may not block", "widgets/finalizers"]);
    }
    // Each reaches the policy that refuses and the one that warns.
    assert_eq!(installed.reviews(), 400);
}

#[test]
fn nothing_unpermitted_gets_in_while_the_api_server_restarts() {
    const MOST_ATTEMPTS: usize = 100_000;
    let mut plane = ControlPlane::start(Plugin::Off);
    let writers = writers(&plane);
    let installed = Installation::new(&plane, &kustomize("enforce"));
    let (is_over, next) = (AtomicBool::new(false), AtomicUsize::new(0));
    let [admitted, refused, unchecked] = [(); 3].map(|()| AtomicUsize::new(0));

    let through_the_api = |index: usize| match writers[index % 2].create(&child(index)) {
        reply if reply.is_ok() => drop(admitted.fetch_add(1, Relaxed)),
        reply => drop(refused.fetch_add(reply.message().contains("may not block").into(), Relaxed)),
    };
    // As a second API server would, this keeps sending reviews while the first is down.
    let straight_to_the_host = |index: usize| {
        let request = json!({
            "uid": "u", "operation": "CREATE", "namespace": "unpermitted", "userInfo": {"username": "unpermitted"},
            "resource": {"version": "v1", "resource": "configmaps"}, "object": child(index),
        });
        let response = installed
            .host
            .send("POST", "/validate/owner-references", &json!({"request": request}))
            .ok()["response"]
            .clone();
        assert_eq!(response["allowed"], false);
        unchecked.fetch_add(
            text(&response["status"]["message"]).starts_with("could not check").into(),
            Relaxed,
        );
    };
    let wait_for_more = |what: &str, counters: &[&AtomicUsize]| {
        for counter in counters {
            let target = counter.load(Relaxed) + 10;
            until(what, || counter.load(Relaxed) >= target);
        }
    };

    thread::scope(|scope| {
        let loads: [&(dyn Fn(usize) + Sync); 4] =
            [&through_the_api, &through_the_api, &through_the_api, &straight_to_the_host];
        for load in loads {
            let (is_over, next) = (&is_over, &next);
            scope.spawn(move || {
                while !is_over.load(Relaxed) && next.load(Relaxed) < MOST_ATTEMPTS {
                    load(next.fetch_add(1, Relaxed));
                    thread::sleep(Duration::from_millis(5));
                }
            });
        }
        wait_for_more("verdicts", &[&admitted, &refused]);
        plane.stop_api_server();
        wait_for_more("failed reviews", &[&unchecked]);
        plane.start_api_server();
        wait_for_more("verdicts after the restart", &[&admitted, &refused]);
        is_over.store(true, Relaxed);
    });
    assert_eq!(plane.api.list("v1", "ConfigMap", "unpermitted"), [Value::Null; 0]);
}
