//! The provider as a server.

use std::{fs, sync::Barrier, thread};

use serde_json::{Value, json};
use system_tests::{
    chart::only,
    gatekeeper::deployment::{
        Authority, Deployed, GATEKEEPER, container, mount, mount_certificates, render,
    },
};
use testkit::{
    api::{Api, Reply},
    assert_mentions,
    cases::reference_to,
    control_plane::{ControlPlane, Plugin},
    in_parallel,
    objects::{blocking, claim, config_map, owned, rule, tenant},
    process::{command, free_port, output},
    text, until,
};

use super::verdicts::{creation, deletion};

fn send(client: &Api, request: &Value) -> Reply {
    client.send("POST", "/validate", &json!({"request": {"keys": [request.to_string()]}}))
}

fn ask(client: &Api, user: &str, owner: &str) -> Reply {
    send(client, &creation(json!({"username": user}), &[blocking("v1", "Pod", owner)]))
}

fn refusal(reply: Reply) -> String {
    reply.ok()["response"]["items"][0]["value"]["refusal"].as_str().unwrap().into()
}

fn process_file(provider: &Deployed, name: &str) -> String {
    fs::read_to_string(format!("/proc/{}/{name}", provider.daemon.id())).unwrap()
}

#[track_caller]
fn assert_under_64_mib(provider: &Deployed) {
    let status = process_file(provider, "status");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let kibibytes: u64 = peak.split_whitespace().next().unwrap().parse().unwrap();
    println!("peak memory: {kibibytes} KiB");
    assert!(kibibytes < 64 << 10);
}

#[test]
fn it_answers_200_concurrent_requests_in_under_64_mib_and_counts_them() {
    let plane = ControlPlane::start(Plugin::Off);
    tenant(&plane.api, "shop", &[rule("", "pods/finalizers", &["update"])]);
    let provider = Deployed::new(&plane, &render(json!({})));
    let (client, start) = (provider.as_gatekeeper(), Barrier::new(200));
    let refusals = in_parallel(200, &Vec::from_iter(0..200), |index| {
        start.wait();
        refusal(ask(&client, ["shop", "other"][index % 2], &format!("p{index}")))
    });
    for pair in refusals.chunks(2) {
        assert_eq!(pair[0], "");
        assert_mentions(&pair[1], &["other may not block", "pods/finalizers"]);
    }

    assert_under_64_mib(&provider);
    assert!(!process_file(&provider, "maps").contains(".so"), "the image holds no libraries");
    assert_mentions(
        text(&provider.health().get_path("/metrics").ok()),
        &[
            r#"owner_references_requests_total{outcome="admitted"} 100"#,
            r#"owner_references_findings_total{rule="blockOwnerDeletion",outcome="refused"} 100"#,
        ],
    );
}

#[test]
fn writes_go_on_beside_200_concurrent_deletions_that_each_list_1000_claims() {
    let plane = ControlPlane::start(Plugin::Off);
    let admin = &plane.api;
    tenant(admin, "shop", &[rule("", "pods/finalizers", &["update"])]);
    let owner = admin.create(&config_map("shop", "owner")).ok();
    in_parallel(4, &Vec::from_iter(0..1000), |index| {
        let mut claim = owned(claim("shop", &format!("c{index}")), &[reference_to(&owner, false)]);
        claim["spec"]["volumeName"] = "volume".into();
        admin.create(&claim).ok();
    });
    let objects = render(json!({"settings": {"cascadingDeletion": "deny"}}));
    let provider = Deployed::new(&plane, &objects);
    let client = provider.as_gatekeeper();
    let deletion = deletion(&owner, "configmaps");

    let delete = |_: &()| send(&client, &deletion).ok()["response"]["items"][0]["value"].clone();
    let verdicts = thread::scope(|scope| {
        let deletions = scope.spawn(|| in_parallel(200, &[(); 200], delete));
        until("the deletions to end", || {
            assert_eq!(refusal(ask(&client, "shop", "p")), "");
            deletions.is_finished()
        });
        deletions.join().unwrap()
    });
    // How many get their turn in time depends on the machine.
    let (refused, late): (Vec<_>, Vec<_>) = verdicts.iter().partition(|it| it["refusal"] != "");
    assert!(!refused.is_empty(), "no deletion was checked in time");
    assert_mentions(text(&refused[0]["refusal"]), &["would also delete PersistentVolumeClaims"]);
    for verdict in late {
        assert_mentions(text(&verdict["warnings"][0]), &["could not check what deleting"]);
    }
    assert_under_64_mib(&provider);
}

#[test]
fn only_gatekeeper_may_ask_and_certificates_are_renewed_in_place() {
    let plane = ControlPlane::start(Plugin::Off);
    let mut provider = Deployed::new(&plane, &render(json!({})));
    let former = provider.authority.issue(GATEKEEPER);
    ask(&provider.client(Some(&former)), "ann", "p").ok();
    for stranger in [
        None,
        Some(Authority::generate().issue(GATEKEEPER)),
        Some(provider.authority.issue("other.svc")),
    ] {
        assert_eq!(ask(&provider.client(stranger.as_ref()), "ann", "p").code, 0);
    }
    assert_eq!(ask(&provider.health(), "ann", "p").code, 404);

    provider.rotate();
    until("the new certificates", || ask(&provider.as_gatekeeper(), "ann", "p").is_ok());
    assert_eq!(ask(&provider.client(Some(&former)), "ann", "p").code, 0);
    provider.spoil_the_key();
    until("the broken key to be noticed", || {
        ask(&provider.as_gatekeeper(), "ann", "p").ok();
        provider.log().contains("--key-file holds no PEM key")
    });
    assert!(!provider.log().contains("hunter2"));
}

#[test]
fn bad_input_and_a_silent_api_server_get_clear_errors_and_sigterm_drains() {
    let mut plane = ControlPlane::start(Plugin::Off);
    let mut provider = Deployed::new(&plane, &render(json!({"timeoutSeconds": 10})));
    let client = provider.as_gatekeeper();
    let keys = |keys: Value| json!({"request": {"keys": keys}});
    for (body, code, cause) in [
        (json!("hunter2"), 400, "expected a ProviderRequest"),
        (keys(json!([{"a": "hunter2"}])), 400, "list of strings"),
        (keys(json!(vec!["k"; 17])), 400, "at most 16 keys"),
        (keys(json!(["x".repeat(8 << 20)])), 413, "larger than 8 MiB"),
    ] {
        let reply = client.send("POST", "/validate", &body);
        assert_eq!(reply.code, code, "{cause}");
        assert_mentions(text(&reply.body["response"]["systemError"]), &[cause]);
        assert!(!reply.body.to_string().contains("hunter2"));
    }
    let item = &client.send("POST", "/validate", &keys(json!(["{}"]))).ok()["response"]["items"][0];
    assert_mentions(text(&item["error"]), &["malformed admission request", "operation"]);

    // Something takes the API server's port, and never answers.
    let config = testkit::yaml(&fs::read_to_string(plane.kubeconfig("admin")).unwrap());
    plane.stop_api_server();
    let address = text(&config["clusters"][0]["cluster"]["server"]).trim_start_matches("https://");
    let silent = std::net::TcpListener::bind(address).unwrap();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| refusal(ask(&client, "ann", "p")));
        let _connection = silent.accept().unwrap();
        provider.health().get_path("/readyz").ok();
        output(command("sh").args(["-c", &format!("kill -TERM {}", provider.daemon.id())]));
        until("readiness to end", || provider.health().get_path("/readyz").code == 503);
        provider.health().get_path("/healthz").ok();
        assert_mentions(&waiting.join().unwrap(), &["could not check", "did not answer in time"]);
    });
    assert!(provider.daemon.succeeds());
}

#[test]
fn it_does_not_start_with_settings_or_files_that_cannot_work() {
    let objects = render(json!({}));
    for (file, contents, cause) in [
        (
            "settings/settings.json",
            r#"{"blockOwnerDeletion":"mutate"}"#,
            "Gatekeeper cannot change owner references",
        ),
        ("settings/settings.json", r#"{"exempts":{}}"#, "unknown field `exempts`"),
        ("client/ca.crt", "", "--client-ca-file holds no PEM certificate"),
        ("tls/tls.key", &Authority::generate().issue("other").1, "do not make a pair"),
    ] {
        let root = tempfile::TempDir::new().unwrap();
        mount(&root, "settings/settings.json", "{}");
        mount_certificates(&root, &Authority::generate());
        mount(&root, file, contents);
        let ended = container(&root, &objects, free_port(), free_port()).output().unwrap();
        assert_eq!(ended.status.code(), Some(1));
        assert_mentions(&String::from_utf8_lossy(&ended.stderr), &[cause]);
    }
}

#[test]
fn the_deployment_is_restricted_and_has_the_least_rights() {
    let objects =
        render(json!({"gatekeeper": {"tls": {"secretName": "", "issuerRef": {"name": "ca"}}}}));
    let deployment = &only(&objects, "Deployment")["spec"];
    let pod = &deployment["template"]["spec"];
    assert_eq!(deployment["replicas"], 2);
    assert_eq!(pod["securityContext"]["runAsNonRoot"], true);
    assert_eq!(pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);
    assert_eq!(
        only(&objects, "ClusterRole")["rules"],
        json!([rule("authorization.k8s.io", "subjectaccessreviews", &["create"])])
    );

    let certificate = &only(&objects, "Certificate")["spec"];
    assert_eq!(pod["volumes"][1]["secret"]["secretName"], certificate["secretName"]);
    assert_mentions(
        text(&only(&objects, "Provider")["spec"]["url"]),
        &[text(&certificate["dnsNames"][0])],
    );
}
