//! Where the release workflow sends its credentials. A script that records its input stands in for oras.

use std::{fs, os::unix::fs::PermissionsExt};

use testkit::process::command;

/// What oras is told for a module on `host`, or why the login fails.
fn log_in(host: &str, secrets: [&str; 2]) -> String {
    let folder = tempfile::TempDir::new().unwrap();
    let metadata = testkit::read("metadata.yml").replace("registry.example.com", host);
    fs::write(folder.path().join("metadata.yml"), metadata).unwrap();
    let oras = folder.path().join("oras");
    fs::write(&oras, "#!/bin/sh\necho \"$2 $4 $(cat)\"").unwrap();
    fs::set_permissions(&oras, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let ended = command(testkit::path("scripts/registry-login.sh"))
        .current_dir(folder.path())
        .envs([("PATH", &*path), ("GITHUB_ACTOR", "actor"), ("GITHUB_TOKEN", "write-token")])
        .envs(["REGISTRY_USER", "REGISTRY_PASSWORD"].into_iter().zip(secrets))
        .output()
        .unwrap();
    String::from_utf8(if ended.status.success() { ended.stdout } else { ended.stderr }).unwrap()
}

#[test]
fn the_workflows_token_goes_to_githubs_registry_alone() {
    assert_eq!(log_in("ghcr.io", ["", ""]), "ghcr.io actor write-token\n");
    assert_eq!(log_in("r.test", ["user", "password"]), "r.test user password\n");
    for (host, secrets) in
        [("r.test", ["", ""]), ("r.test", ["user", ""]), ("ghcr.io.test", ["", ""])]
    {
        let expected =
            format!("error: set the secrets REGISTRY_USER and REGISTRY_PASSWORD for {host}\n");
        assert_eq!(log_in(host, secrets), expected);
    }
}
