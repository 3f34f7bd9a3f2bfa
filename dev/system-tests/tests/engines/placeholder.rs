//! The Kustomize folders for Kubewarden, whose module has no address until the user patches one in.

use std::fs;

use serde_json::json;
use system_tests::chart::{VARIANTS, kustomize, policies};
use testkit::{
    assert_mentions,
    control_plane::{ControlPlane, Plugin},
    documents,
    process::{command, output},
    text, yaml,
};

use crate::engine::Engine;

/// Flux builds a Kustomization's `patches` with Kustomize, as this test does.
#[test]
fn the_api_server_refuses_each_policy_until_the_manuals_flux_patch_is_applied() {
    let plane = ControlPlane::start(Plugin::Off);
    plane.api.ensure(&Engine::Kubewarden.stand_ins());
    let manual = testkit::read("docs/deploying.md");
    let mut blocks = manual.split("```yaml\n").filter_map(|block| block.split("```").next());
    let flux = yaml(blocks.find(|it| it.starts_with("apiVersion: kustomize.toolkit")).unwrap());
    for variant in VARIANTS {
        let (folder, unpatched) = (plane.file(variant), kustomize(variant));
        for policy in policies(&unpatched) {
            assert_mentions(
                plane.api.dry_run().create(policy).message(),
                &["spec.module", "string"],
            );
        }
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("all.yaml"), testkit::to_yaml(&unpatched)).unwrap();
        let kustomization = json!({"resources": ["all.yaml"], "patches": flux["spec"]["patches"]});
        fs::write(folder.join("kustomization.yaml"), kustomization.to_string()).unwrap();
        let patched = documents(&output(command("kubectl").arg("kustomize").arg(folder)));
        assert_eq!(patched.len(), unpatched.len());
        for policy in policies(&patched) {
            let stored = plane.api.dry_run().create(policy).ok();
            assert!(text(&stored["spec"]["module"]).starts_with("registry://"));
        }
    }
}
