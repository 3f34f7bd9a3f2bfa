//! `cargo install`, from a Git repository outside the checkout.

use std::{env, fs};

use testkit::{
    assert_mentions,
    process::{built, command, output},
};

use crate::Scratch;

#[test]
fn installs_from_git_and_runs_as_a_kubectl_plugin() {
    let scratch = Scratch::new();
    let (source, root) = (scratch.0.path().join("source"), scratch.0.path().join("root"));
    fs::create_dir(&source).unwrap();
    output(
        command("cp").args(["-R", "Cargo.toml", "Cargo.lock", "crates", "dev", "src"]).arg(&source),
    );
    let identity =
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"];
    for arguments in [
        &["init", "--quiet"][..],
        &["add", "."],
        &["commit", "--quiet", "--no-verify", "--message=Copy"],
    ] {
        output(command("git").current_dir(&source).args(identity).args(arguments));
    }
    // Unoptimized, and with the dependencies kept between runs, to save minutes.
    let target = built("ownerrefs").with_file_name("install-test");
    // Cargo assumes that a Git checkout never changes, and would reuse our crates from an earlier run.
    output(
        command("cargo").args(["clean", "--locked", "--workspace", "--target-dir"]).arg(&target),
    );
    output(
        command("cargo")
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .args([
                "install",
                "--locked",
                "--debug",
                "--git",
                &format!("file://{}", source.display()),
                "ownerrefs",
                "--root",
            ])
            .arg(&root)
            .arg("--target-dir")
            .arg(target),
    );
    fs::remove_dir_all(source).unwrap();

    scratch.write("bundle.yaml", include_str!("kubebuilder.yaml"));
    let path = env::join_paths(
        [root.join("bin"), testkit::path(".tools/bin")]
            .into_iter()
            .chain(env::split_paths(&env::var_os("PATH").unwrap())),
    );
    let run = |program, arguments: &[&str]| {
        output(
            command(program)
                .env("PATH", path.as_ref().unwrap())
                .current_dir(scratch.0.path())
                .args(arguments),
        )
    };
    let clean = "no findings; 1 account judged\n";
    assert_eq!(run("ownerrefs", &["lint", "bundle.yaml"]), clean);
    assert_eq!(run("kubectl", &["ownerrefs", "lint", "bundle.yaml"]), clean);
    assert_mentions(&run("ownerrefs", &["completions", "bash"]), &["complete -F", "--as-group"]);
}
