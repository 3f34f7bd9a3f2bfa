//! A stand-in for a cloud provider's authorizer, which knows users by `uid` and `extra` alone.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use serde_json::{Value, json};
use testkit::{
    api::Api,
    control_plane::{ControlPlane, Plugin},
    text,
};

/// Starts a control plane that asks this authorizer after RBAC.
pub fn start_with_cloud_authorizer(plugin: Plugin) -> ControlPlane {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
    });
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || answer(&stream));
        }
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, config.to_string()).unwrap();
    let config = format!("--authorization-webhook-config-file={}", file.path().display());
    ControlPlane::start_with(
        plugin,
        &["--authorization-mode=Webhook", "--authorization-webhook-version=v1", &config],
    )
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

fn answer(mut stream: &TcpStream) -> Option<()> {
    let (mut reader, mut length) = (BufReader::new(stream), 0);
    let mut line = String::new();
    while reader.read_line(&mut line).ok()? > 2 {
        if let Some(number) = line.to_ascii_lowercase().strip_prefix("content-length:") {
            length = number.trim().parse().ok()?;
        }
        line.clear();
    }
    let review: Value = serde_json::from_reader(reader.take(length)).ok()?;
    let spec = &review["spec"];
    let admin_of = text(&spec["extra"]["admin-of"][0]);
    let is_local = !admin_of.is_empty() && spec["resourceAttributes"]["namespace"] == admin_of;
    let allowed = spec["uid"] == "admin" || admin_of == "*" || is_local;
    let status = if spec["uid"] == "broken" { "400 Bad Request" } else { "200 OK" };
    let body = json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "status": {"allowed": allowed}});
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{body}"
    )
    .ok()
}
