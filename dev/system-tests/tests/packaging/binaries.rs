//! The release's archives of the command line, their checksums and the krew manifest.
//!
//! Only this machine's binaries exist here, so short text files stand in for the other platforms'.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{
    assert_mentions, items,
    process::{built, command, output},
    text, yaml,
};

const REPOSITORY: &str = "https://git.example.com/team/policy";
const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));

/// A folder with `binaries/`, as the workflow's builds leave it, from which `release/` is made.
struct Workspace(TempDir);

impl Workspace {
    fn with_stand_ins(platforms: &[&str]) -> Self {
        let workspace = Self(TempDir::with_prefix("a release ").unwrap());
        for platform in platforms {
            let folder = workspace.path("binaries").join(platform);
            fs::create_dir_all(&folder).unwrap();
            for program in programs(platform) {
                fs::write(folder.join(&program), format!("{program} for {platform}")).unwrap();
            }
        }
        workspace
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn package(&self, repository: &str) -> Command {
        let mut script = command(testkit::path("scripts/package-cli.sh"));
        script.current_dir(self.0.path()).args(["binaries", "release", repository]);
        script
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// Unpacks one of the release's archives into a folder of its own.
    fn unpack(&self, archive: &str) -> TempDir {
        let folder = TempDir::new().unwrap();
        let (tool, flags) =
            if archive.ends_with(".zip") { ("unzip", "-q") } else { ("tar", "-xzf") };
        let archive = self.path("release").join(archive);
        output(command(tool).current_dir(folder.path()).arg(flags).arg(archive));
        folder
    }
}

/// The plugin, and the command under its own name.
fn programs(platform: &str) -> [String; 2] {
    let suffix = if platform.starts_with("windows") { ".exe" } else { "" };
    ["kubectl-ownerrefs", "ownerrefs"].map(|name| format!("{name}{suffix}"))
}

/// The names of the regular files in a folder. Krew refuses an archive with a link in it.
fn files_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().unwrap().is_file());
    let mut names: Vec<_> = files.map(|file| file.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// What krew's `ValidatePlugin` and `validate-krew-manifest` ask of all but the platforms.
fn assert_describes_a_plugin(manifest: &Value) {
    assert_eq!(manifest["apiVersion"], "krew.googlecontainertools.github.com/v1alpha2");
    assert_eq!(manifest["kind"], "Plugin");
    assert_eq!(manifest["metadata"], json!({"name": "ownerrefs"}), "it must be the file's name");
    let spec = &manifest["spec"];
    let keys: Vec<_> = spec.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["description", "homepage", "platforms", "shortDescription", "version"]);
    assert_eq!(spec["version"], VERSION, "krew takes a semantic version after a v");
    assert_eq!(spec["homepage"], REPOSITORY);
    assert!(!text(&spec["description"]).is_empty());
    let summary = text(&spec["shortDescription"]);
    assert!(!summary.contains(['\r', '\n']));
    assert!((1..=50).contains(&summary.len()), "`krew search` shows 50 characters");
}

#[test]
fn every_platform_of_the_workflow_gets_an_archive_that_krew_can_install() {
    let workflow = yaml(&testkit::read(".github/workflows/binaries.yml"));
    let builds = items(&workflow["jobs"]["build"]["strategy"]["matrix"]["include"]);
    let mut platforms: Vec<_> = builds.iter().map(|build| text(&build["platform"])).collect();
    platforms.sort_unstable();
    assert_eq!(
        platforms.join(" "),
        "darwin_amd64 darwin_arm64 linux_amd64 linux_arm64 windows_amd64 windows_arm64"
    );
    let workspace = Workspace::with_stand_ins(&platforms);
    output(&mut workspace.package(&format!("{REPOSITORY}/")));

    let release = workspace.path("release");
    output(command("sha256sum").current_dir(&release).args([
        "--check",
        "--strict",
        "checksums.txt",
    ]));
    let checksums = workspace.read("release/checksums.txt");
    let manifest = yaml(&workspace.read("release/ownerrefs.yaml"));
    assert_describes_a_plugin(&manifest);
    let entries = items(&manifest["spec"]["platforms"]);
    assert_eq!((entries.len(), checksums.lines().count()), (platforms.len(), platforms.len()));

    let mut attached = vec!["checksums.txt", "ownerrefs.yaml"];
    for ((platform, entry), line) in platforms.iter().zip(entries).zip(checksums.lines()) {
        let (checksum, archive) = line.split_once("  ").unwrap();
        let (os, arch) = platform.split_once('_').unwrap();
        let format = if os == "windows" { "zip" } else { "tar.gz" };
        assert_eq!(archive, format!("ownerrefs_{platform}.{format}"));
        assert_eq!(checksum, checksum.to_lowercase());
        let [plugin, program] = programs(platform);
        let expected = json!({
            "selector": {"matchLabels": {"os": os, "arch": arch}},
            "uri": format!("{REPOSITORY}/releases/download/{VERSION}/{archive}"),
            "sha256": checksum,
            // Krew's index wants the license installed too.
            "files": [{"from": plugin, "to": "."}, {"from": "LICENSE", "to": "."}],
            "bin": plugin,
        });
        assert_eq!(*entry, expected);

        let unpacked = workspace.unpack(archive);
        assert_eq!(files_in(unpacked.path()), ["LICENSE", &plugin, &program]);
        let contents = fs::read_to_string(unpacked.path().join(&plugin)).unwrap();
        assert_eq!(contents, format!("{plugin} for {platform}"));
        attached.push(archive);
    }
    assert_eq!(files_in(&release), attached);
}

#[test]
fn the_unpacked_binaries_run_alone_and_as_a_kubectl_plugin() {
    // The name only selects the format. Writing into the stand-ins leaves the binaries without
    // the right to execute, as a workflow's artifacts are.
    let workspace = Workspace::with_stand_ins(&["linux_amd64"]);
    for program in programs("linux_amd64") {
        let binary = fs::read(built(&program)).unwrap();
        fs::write(workspace.path("binaries/linux_amd64").join(program), binary).unwrap();
    }
    output(&mut workspace.package(REPOSITORY));
    let unpacked = workspace.unpack("ownerrefs_linux_amd64.tar.gz");

    let version = output(command(unpacked.path().join("ownerrefs")).arg("--version"));
    assert_eq!(version, concat!("ownerrefs ", env!("CARGO_PKG_VERSION"), "\n"));
    let inherited = env::var_os("PATH").unwrap();
    let folders = [unpacked.path().into(), testkit::path(".tools/bin")];
    let path = env::join_paths(folders.into_iter().chain(env::split_paths(&inherited))).unwrap();
    // The workflow runs each platform's binary on the same file.
    let manifests = "crates/ownerrefs/tests/cli/kubebuilder.yaml";
    assert_mentions(&testkit::read(".github/workflows/binaries.yml"), &[manifests]);
    let report =
        output(command("kubectl").env("PATH", path).args(["ownerrefs", "lint", manifests]));
    assert_mentions(&report, &["no findings"]);
}

#[test]
fn an_archive_does_not_depend_on_when_or_where_it_was_made() {
    let checksums = [("UTC", "200001010000"), ("JST-9", "202006151230")].map(|(zone, date)| {
        let workspace = Workspace::with_stand_ins(&["linux_arm64", "windows_arm64"]);
        let mut touch = command("find");
        touch.arg(workspace.path("binaries")).args(["-exec", "touch", "-t", date, "{}", "+"]);
        output(&mut touch);
        output(workspace.package(REPOSITORY).env("TZ", zone));
        workspace.read("release/checksums.txt")
    });
    assert_eq!(checksums[0], checksums[1]);
}

#[test]
fn bad_input_is_named_and_leaves_no_part_of_a_release() {
    let refusal = |workspace: &Workspace, repository| {
        let result = workspace.package(repository).output().unwrap();
        assert!(!result.status.success() && !workspace.path("release/checksums.txt").exists());
        String::from_utf8(result.stderr).unwrap()
    };
    assert_mentions(&refusal(&Workspace::with_stand_ins(&[]), REPOSITORY), &["holds no folder"]);
    let misnamed = Workspace::with_stand_ins(&["linux_amd64", "macos_arm64"]);
    assert_mentions(
        &refusal(&misnamed, REPOSITORY),
        &["macos_arm64 is not named after a platform"],
    );

    let workspace = Workspace::with_stand_ins(&["linux_amd64", "windows_amd64"]);
    assert_mentions(&refusal(&workspace, "team/policy"), &["team/policy is not an address"]);
    fs::remove_file(workspace.path("binaries/windows_amd64/ownerrefs.exe")).unwrap();
    assert_mentions(&refusal(&workspace, REPOSITORY), &["windows_amd64/ownerrefs.exe is missing"]);

    fs::create_dir(workspace.path("release")).unwrap();
    fs::write(workspace.path("release/ownerrefs.yaml"), "mine").unwrap();
    assert_mentions(&refusal(&workspace, REPOSITORY), &["release is not an empty folder"]);
    assert_eq!(workspace.read("release/ownerrefs.yaml"), "mine");
}
