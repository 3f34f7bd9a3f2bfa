//! Where a page's commands run: a copy of the checkout, with a cluster and a registry on demand.

use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;
use tempfile::TempDir;
use testkit::{
    control_plane::{ADMIN, ControlPlane, Plugin},
    documents,
    process::{Daemon, built, command, free_port, fresh_module, output},
};

use crate::page::Block;

/// Large, and no command of the manual reads them.
const NOT_COPIED: [&str; 5] = [".git", ".tools", "dist", "node_modules", "target"];

/// Scripts that stand first on `PATH`, so that nothing is compiled and `make test` cannot recurse.
const WRAPPERS: [(&str, &str); 4] = [
    // The test's registry has no certificate.
    (
        "helm",
        r#"[[ $* != *oci://* ]] || set -- "$@" --plain-http; PATH=$OUTER_PATH exec helm "$@""#,
    ),
    ("cargo", "echo 'cargo would take minutes: mark the command as skipped' >&2; exit 2"),
    ("kwctl", r#"PATH=$OUTER_PATH exec "$CHECKOUT/scripts/kwctl.sh" "$@""#),
    (
        "make",
        r#"case $1 in
annotated-policy.wasm | demo | push | push-image) ;;
*) echo "make $1 would take minutes: mark the command as skipped" >&2; exit 2 ;;
esac
exec "$(PATH=$OUTER_PATH command -v make)" --old-file=annotated-policy.wasm --old-file=image "$@""#,
    ),
];

pub struct Sandbox {
    cluster: Option<ControlPlane>,
    has_controllers: bool,
    /// With its address.
    registry: Option<(Daemon, String)>,
    folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        fresh_module("annotated-policy.wasm");
        let folder = TempDir::new().unwrap();
        copy(&testkit::path(""), &folder.path().join("checkout"));
        let bin = folder.path().join("bin");
        fs::create_dir(&bin).unwrap();
        for name in ["ownerrefs", "kubectl-ownerrefs"] {
            symlink(built(name), bin.join(name)).unwrap();
        }
        for (name, script) in WRAPPERS {
            fs::write(bin.join(name), format!("#!/usr/bin/env bash\n{script}\n")).unwrap();
            fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        // With an empty or missing kubeconfig, kubectl would try localhost:8080.
        fs::write(folder.path().join("no-cluster"), "[this block needs the mark: cluster").unwrap();
        Self { cluster: None, has_controllers: false, registry: None, folder }
    }

    /// A path that the page's commands do not come across.
    pub fn private_file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn file(&self, relative: &str) -> PathBuf {
        self.private_file("checkout").join(relative)
    }

    pub fn write(&self, relative: &str, contents: &str) {
        let path = self.file(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// A shell at the root of the copy. It has what the block's marks ask for, and none of the user's credentials.
    pub fn bash(&mut self, block: &Block) -> Command {
        let outer_path =
            format!("{}:{}", testkit::path(".tools/bin").display(), env::var("PATH").unwrap());
        let kubeconfig = match &block.cluster {
            Some(manifests) => self.cluster(manifests, block.has_controllers),
            None => self.private_file("no-cluster"),
        };
        // The limit only ends a hang.
        let mut bash = command("timeout");
        bash.args(["300", "bash"]).current_dir(self.file("")).env_clear();
        bash.env("PATH", format!("{}:{outer_path}", self.private_file("bin").display()))
            .env("OUTER_PATH", outer_path)
            .env("CHECKOUT", testkit::path(""))
            .env("CARGO_TARGET_DIR", built("ownerrefs").ancestors().nth(2).unwrap())
            .env("HOME", self.folder.path())
            .env("KUBECONFIG", kubeconfig);
        if block.has_registry {
            bash.env("REGISTRY", self.registry()).env("COSIGN_PASSWORD", "");
        }
        if block.script.contains("make push-image") {
            copy(&testkit::path("dist/image"), &self.file("dist/image"));
        }
        bash
    }

    /// Returns the administrator's kubeconfig.
    fn cluster(&mut self, manifests: &[String], needs_controllers: bool) -> PathBuf {
        let plane = self.cluster.get_or_insert_with(|| ControlPlane::start(Plugin::Off));
        for file in manifests {
            plane.api.ensure(&documents(&testkit::read(file)));
        }
        if needs_controllers && !self.has_controllers {
            plane.start_controllers();
            self.has_controllers = true;
        }
        plane.kubeconfig(ADMIN)
    }

    /// Returns the registry's address. The copy gets a key pair.
    fn registry(&mut self) -> String {
        if let Some((_, address)) = &self.registry {
            return address.clone();
        }
        let (port, config) = (free_port(), self.private_file("registry.yml"));
        let address = format!("127.0.0.1:{port}");
        let settings =
            json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": address}});
        fs::write(&config, settings.to_string()).unwrap();
        let log = self.private_file("registry.log");
        let mut daemon = Daemon::start(command("docker-registry").arg("serve").arg(config), &log);
        let mut cosign = command("cosign");
        output(
            cosign.arg("generate-key-pair").current_dir(self.file("")).env("COSIGN_PASSWORD", ""),
        );
        daemon.wait_for_port(port);
        self.registry = Some((daemon, address.clone()));
        address
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    let entries = fs::read_dir(from).unwrap_or_else(|error| {
        panic!("{} ({error}): run the tests through `make`", from.display())
    });
    for entry in entries.map(Result::unwrap) {
        let (name, kind) = (entry.file_name(), entry.file_type().unwrap());
        if kind.is_dir() && !NOT_COPIED.iter().any(|skipped| name == *skipped) {
            copy(&entry.path(), &to.join(name));
        } else if kind.is_file() {
            fs::copy(entry.path(), to.join(name)).unwrap();
        }
    }
}
