//! Faults of connecting and of listing, against a server of the test's own.

mod server;

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use testkit::{assert_mentions, in_parallel};

use self::server::{Fault, Server};
use crate::{Outcome, Scratch, each};

const SECRET: &str = "hunter2";

/// Runs a command with a kubeconfig of this `cluster` and `user`. No output may hold a credential.
fn run(scratch: &Scratch, cluster: Value, user: Value, arguments: &str) -> Outcome {
    let config = json!({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "u", "user": user}],
    });
    scratch.write(".kube/config", config.to_string());
    let ran = scratch.run(arguments);
    assert!(!ran.stdout.contains(SECRET) && !ran.stderr.contains(SECRET), "{}", ran.stderr);
    ran
}

fn at(server: &Server) -> Value {
    json!({"server": format!("http://{}", server.address)})
}

fn run_on(server: &Server, arguments: &str) -> Outcome {
    run(&Scratch::new(), at(server), json!({"token": SECRET}), arguments)
}

fn plugin(script: &str) -> Value {
    json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh",
        "args": ["-c", script, SECRET], "env": [{"name": "PASSWORD", "value": SECRET}],
    }})
}

const FAULTS: [Fault; 6] = [
    Fault::Status(410),
    Fault::Status(429),
    Fault::Status(401),
    Fault::Status(500),
    Fault::Silence,
    Fault::HalfAnswer,
];

#[test]
fn a_page_that_fails_once_is_listed_again() {
    for fault in FAULTS {
        let mut once = Some(fault);
        let server = Server::start(move |head| once.take_if(|_| head.contains("continue=")));
        let ran = run_on(&server, "audit -o json");
        assert_eq!(each(&ran.json(), "/object/name"), ["a", "b"], "{fault:?}");
        assert_eq!((ran.code, &ran.json()["unlisted"]), (1, &Value::Null), "{fault:?}");
    }
}

#[test]
fn a_list_that_keeps_failing_fails_the_run() {
    in_parallel(FAULTS.len(), &FAULTS, |&fault| {
        let server = Server::start(move |head| head.contains("/configmaps?").then_some(fault));
        for command in ["audit", "lint --live"] {
            let ran = run_on(&server, &format!("{command} -o sarif"));
            let succeeded = &ran.json()["runs"][0]["invocations"][0]["executionSuccessful"];
            assert_eq!((ran.code, succeeded), (2, &json!(false)), "{command} {fault:?}");
            assert_mentions(&ran.stderr, &["could not read configmaps"]);
        }
    });
}

#[test]
fn a_forbidden_kind_is_a_note_unless_completeness_is_required() {
    let server = Server::start(|head| head.contains("/configmaps?").then_some(Fault::Status(403)));
    for command in ["audit", "lint --live"] {
        let ran = run_on(&server, command);
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        assert_mentions(&ran.stdout, &["no findings in what could be read"]);
        let report = run_on(&server, &format!("{command} -o json")).json();
        assert_eq!(report["unlisted"], json!(["configmaps"]));
    }
    assert_eq!(run_on(&server, "audit --require-complete").code, 2);
    assert_eq!(run_on(&Server::start(|_| None), "audit --require-complete").code, 1);
}

#[test]
fn a_plugin_runs_once_and_again_when_its_token_is_refused() {
    let user = plugin(r#"echo >>runs; echo "{\"status\": {\"token\": \"$PASSWORD\"}}""#);
    for (mut refusal, runs) in [(None, 1), (Some(Fault::Status(401)), 2)] {
        let server = Server::start(move |head| refusal.take_if(|_| head.contains("continue=")));
        let scratch = Scratch::new();
        assert_eq!(run(&scratch, at(&server), user.clone(), "audit").code, 1);
        assert_eq!(fs::read(scratch.0.path().join("runs")).unwrap().len(), runs);
        assert_eq!(server.count("Bearer hunter2"), server.count("GET"));
    }
}

#[test]
fn a_token_file_may_end_in_a_newline_and_a_server_may_lack_its_scheme() {
    let (server, scratch) = (Server::start(|_| None), Scratch::new());
    scratch.write(".kube/token", "hunter2\r\n");
    let (cluster, user) = (json!({"server": server.address}), json!({"tokenFile": "token"}));
    // With no scheme and no certificate, kubectl uses plain HTTP and keeps the token to itself.
    assert_eq!(run(&scratch, cluster, user.clone(), "audit").code, 1);
    assert_eq!(server.count("Bearer"), 0);
    assert_eq!(run(&scratch, at(&server), user, "audit").code, 1);
    assert_ne!(server.count("Bearer hunter2"), 0);
}

#[test]
fn a_faulty_kubeconfig_is_named_without_its_secrets() {
    let (server, scratch) = (Server::start(|_| Some(Fault::Status(403))), Scratch::new());
    let fails = |cluster: Value, user: Value, cause: &str| {
        let ran = run(&scratch, cluster, user, "audit");
        assert_eq!(ran.code, 2, "{}", ran.stderr);
        assert_mentions(&ran.stderr, &[cause]);
    };
    let missing = json!({"exec": {"command": "no-such-plugin", "installHint": "Ask\nthe admin."}});
    for (user, cause) in [
        (plugin("echo $PASSWORD; exit 3"), "plugin /bin/sh failed with exit status: 3"),
        (plugin("echo \"{$PASSWORD\""), "printed no ExecCredential"),
        (plugin("echo {}"), "gave no credential"),
        (missing, "no-such-plugin is not installed: Ask the admin."),
        (json!({"token": "hunter2\nhunter2"}), "line break"),
        (json!({"tokenFile": "lost"}), "cannot read the tokenFile"),
        (json!([SECRET]), "not a valid kubeconfig"),
    ] {
        fails(at(&server), user, cause);
    }
    let address = &server.address;
    fails(json!({"server": format!("ftp://{address}")}), json!({}), "must start with https://");
    fails(json!({"server": format!("http://u:hunter2@{address}")}), json!({}), "status 403");

    let issued = rcgen::generate_simple_self_signed(["admin".to_owned()]).unwrap();
    let mut der = issued.cert.der().to_vec();
    let version = der.windows(5).position(|field| field == [0xa0, 3, 2, 1, 2]).unwrap();
    der[version + 4] = 0;
    let encode = |bytes: &[u8]| BASE64_STANDARD.encode(bytes);
    let pem = format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", encode(&der));
    let user = json!({
        "client-certificate-data": encode(pem.as_bytes()),
        "client-key-data": encode(issued.signing_key.serialize_pem().as_bytes()),
    });
    let authority = encode(issued.cert.pem().as_bytes());
    fails(json!({"server": address, "certificate-authority-data": authority}), user, "version 1");
}
