//! A stand-in for a cloud provider's authorizer, which knows users by `uid` and `extra` alone.

use std::sync::LazyLock;

use serde_json::{Value, json};
use testkit::{
    api::Api,
    control_plane::{ControlPlane, Plugin},
    server::Server,
    text,
};

/// Starts a control plane that asks this authorizer after RBAC.
pub fn start_with_cloud_authorizer(plugin: Plugin) -> ControlPlane {
    static AUTHORIZER: LazyLock<Server> = LazyLock::new(|| Server::start(None, answer));
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": AUTHORIZER.url}}],
    });
    let flags = ["--authorization-mode=Webhook", "--authorization-webhook-version=v1"];
    let flag = "--authorization-webhook-config-file";
    ControlPlane::start_with_file(plugin, flag, &config.to_string(), &flags)
}

/// A client whose `extra` gives it every right in `namespace`, or with `*` everywhere.
pub fn admin_by_extra(admin: &Api, namespace: &str) -> Api {
    admin.acting_as("cloud-user").with_header("Impersonate-Extra-Admin-Of", namespace)
}

/// A client whose `uid` gives it every right.
pub fn admin_by_uid(admin: &Api) -> Api {
    admin.acting_as("cloud-user").with_header("Impersonate-Uid", "admin")
}

/// A client about which the authorizer fails to answer.
pub fn unanswerable(user: &Api) -> Api {
    user.with_header("Impersonate-Uid", "broken")
}

fn answer(_path: &str, review: Value) -> (u16, Value) {
    let spec = &review["spec"];
    let admin_of = text(&spec["extra"]["admin-of"][0]);
    let is_local = !admin_of.is_empty() && spec["resourceAttributes"]["namespace"] == admin_of;
    let allowed = spec["uid"] == "admin" || admin_of == "*" || is_local;
    let status = if spec["uid"] == "broken" { 400 } else { 200 };
    (
        status,
        json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "status": {"allowed": allowed}}),
    )
}
