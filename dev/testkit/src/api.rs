//! A small blocking client that shows what kube-rs hides: warnings, and the raw status of a refusal.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use ureq::{
    Agent, http,
    tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig},
};

use crate::{eventually, items, text, until};

/// A client of one server, acting as one user.
#[derive(Clone)]
pub struct Api {
    agent: Agent,
    url: String,
    headers: Vec<(&'static str, String)>,
    query: &'static str,
    resources: Arc<Mutex<HashMap<String, (String, bool)>>>,
}

/// What the server answered.
#[derive(Debug, Clone)]
pub struct Reply {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    /// The object or the Status.
    pub body: Value,
    /// The texts of the `Warning` headers.
    pub warnings: Vec<String>,
}

impl Reply {
    /// Whether the request succeeded.
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The reply, as an `Err` if the request failed.
    pub fn into_result(self) -> Result<Self, Self> {
        if self.is_ok() { Ok(self) } else { Err(self) }
    }

    /// The body of a request that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.is_ok(), "HTTP {}: {}", self.code, self.body);
        self.body
    }

    /// The message of a request that must have been forbidden.
    #[track_caller]
    pub fn refusal(&self) -> &str {
        assert_eq!(self.code, 403, "{}", self.body);
        self.message()
    }

    /// The message of a Status.
    pub fn message(&self) -> &str {
        text(&self.body["message"])
    }
}

impl Api {
    /// A client that trusts the PEM `certificate` alone.
    pub fn new(url: String, certificate: &str, token: &str) -> Self {
        Self::with_certificate(url, certificate, token, None)
    }

    /// The same, presenting a PEM client certificate and its key if there is one.
    pub fn with_certificate(
        url: String,
        certificate: &str,
        token: &str,
        client: Option<(&str, &str)>,
    ) -> Self {
        let client = client.map(|(certificate, key)| {
            let chain = [Certificate::from_pem(certificate.as_bytes()).unwrap()];
            ClientCert::new_with_certs(&chain, PrivateKey::from_pem(key.as_bytes()).unwrap())
        });
        let roots =
            RootCerts::new_with_certs(&[Certificate::from_pem(certificate.as_bytes()).unwrap()]);
        #[allow(deprecated)]
        // Loopback needs no post-quantum key exchange, and ring builds far faster.
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = Agent::config_builder()
            .tls_config(
                TlsConfig::builder()
                    .root_certs(roots)
                    .client_cert(client)
                    .unversioned_rustls_crypto_provider(provider)
                    .build(),
            )
            .http_status_as_error(false)
            .proxy(None)
            .max_idle_connections(256)
            .max_idle_connections_per_host(256)
            .timeout_global(Some(Duration::from_secs(90)));
        let headers = vec![("Authorization", format!("Bearer {token}"))];
        Self { agent: config.build().into(), url, headers, query: "", resources: Arc::default() }
    }

    /// This client, with another bearer token.
    pub fn with_token(&self, token: &str) -> Self {
        Self { headers: vec![("Authorization", format!("Bearer {token}"))], ..self.clone() }
    }

    /// This client, impersonating `user`.
    pub fn acting_as(&self, user: &str) -> Self {
        self.with_header("Impersonate-User", user)
    }

    /// This client, also impersonating `group`.
    pub fn in_group(&self, group: &str) -> Self {
        self.with_header("Impersonate-Group", group)
    }

    /// This client, with a further header, such as `Impersonate-Uid`.
    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut api = self.clone();
        api.headers.push((name, value.into()));
        api
    }

    /// This client, with writes that are admitted or refused but not stored.
    pub fn dry_run(&self) -> Self {
        Self { query: "?dryRun=All", ..self.clone() }
    }

    /// Sends one request.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> Reply {
        let query = if method == "GET" { "" } else { self.query };
        let content_type =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        self.send_as(content_type, method, &format!("{path}{query}"), body)
    }

    /// Applies `object` on the server's side, and takes over the fields of other managers.
    pub fn apply(&self, object: &Value) -> Reply {
        let dry_run = self.query.replace('?', "&");
        let path = format!("{}?fieldManager=test&force=true{dry_run}", self.path(object, ""));
        self.send_as("application/apply-patch+yaml", "PATCH", &path, object)
    }

    fn send_as(&self, content_type: &str, method: &str, path: &str, body: &Value) -> Reply {
        let mut request =
            http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let reply = self
            .agent
            .run(request.header("Content-Type", content_type).body(body).unwrap())
            .and_then(|mut response| {
                let warnings = response.headers().get_all("Warning").iter().map(|header| {
                    let quoted =
                        String::from_utf8_lossy(header.as_bytes()).replacen("299 - ", "", 1);
                    serde_json::from_str(&quoted).unwrap_or(quoted)
                });
                let warnings = warnings.collect();
                let body = response.body_mut().with_config().limit(1 << 30).read_to_string()?;
                Ok(Reply {
                    code: response.status().as_u16(),
                    body: serde_json::from_str(&body).unwrap_or(body.into()),
                    warnings,
                })
            });
        reply.unwrap_or_else(|error| Reply {
            code: 0,
            body: json!({"message": error.to_string()}),
            warnings: Vec::new(),
        })
    }

    /// Gets a path.
    pub fn get_path(&self, path: &str) -> Reply {
        self.send("GET", path, &Value::Null)
    }

    /// The path of the collection that `object` belongs to.
    pub fn collection(&self, object: &Value) -> String {
        let api_version = text(&object["apiVersion"]);
        let prefix = format!("/{}/{api_version}", if api_version == "v1" { "api" } else { "apis" });
        let key = format!("{api_version} {}", object["kind"]);
        let known = self.resources.lock().unwrap().get(&key).cloned();
        let (resource, namespaced) = known.unwrap_or_else(|| {
            let discoverer = Self { headers: self.headers[..1].to_vec(), ..self.clone() };
            let found = eventually(&key, || {
                let served = discoverer.get_path(&prefix).body;
                let is_it = |found: &&Value| {
                    found["kind"] == object["kind"] && !text(&found["name"]).contains('/')
                };
                items(&served["resources"]).iter().find(is_it).cloned().ok_or("not served")
            });
            let found = (text(&found["name"]).to_owned(), found["namespaced"] == true);
            self.resources.lock().unwrap().entry(key).or_insert(found).clone()
        });
        match object["metadata"]["namespace"].as_str().filter(|_| namespaced) {
            Some(namespace) => format!("{prefix}/namespaces/{namespace}/{resource}"),
            None => format!("{prefix}/{resource}"),
        }
    }

    /// The path of `object`, or of one of its subresources.
    pub fn path(&self, object: &Value, subresource: &str) -> String {
        let path = format!(
            "{}/{}/{subresource}",
            self.collection(object),
            text(&object["metadata"]["name"])
        );
        path.trim_end_matches('/').into()
    }

    /// Creates `object`.
    pub fn create(&self, object: &Value) -> Reply {
        self.send("POST", &self.collection(object), object)
    }

    /// Creates each object that is not there yet.
    pub fn ensure(&self, objects: &[Value]) {
        for object in objects {
            let reply = self.create(object);
            assert!(reply.is_ok() || reply.code == 409, "{object}: {}", reply.body);
        }
    }

    /// Gets the object with the kind and name of `object`.
    pub fn get(&self, object: &Value) -> Reply {
        self.get_path(&self.path(object, ""))
    }

    /// The objects of a kind in a namespace.
    pub fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Value> {
        let like =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace}});
        let mut objects = items(&self.get_path(&self.collection(&like)).ok()["items"]).to_vec();
        for object in &mut objects {
            (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
        }
        objects
    }

    /// Applies a JSON merge patch.
    pub fn patch(&self, object: &Value, subresource: &str, patch: &Value) -> Reply {
        self.send("PATCH", &self.path(object, subresource), patch)
    }

    /// Deletes with a propagation policy.
    pub fn delete(&self, object: &Value, propagation: &str) -> Reply {
        let options =
            json!({"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": propagation});
        self.send("DELETE", &self.path(object, ""), &options)
    }

    /// Waits until `object` no longer exists.
    #[track_caller]
    pub fn wait_until_gone(&self, object: &Value) {
        until(&format!("{} to go", self.path(object, "")), || self.get(object).code == 404);
    }

    /// The answer to a SubjectAccessReview with this spec.
    pub fn review(&self, spec: &Value) -> bool {
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        self.create(&review).ok()["status"]["allowed"] == true
    }

    /// Waits until the authorizer has seen every role and binding created so far.
    pub fn wait_for_rbac(&self) {
        let user = format!("barrier-{}", fastrand::u64(..));
        for (resource, namespace) in [("here", Some("default")), ("everywhere", None)] {
            let rule = json!({"apiGroups": ["barrier"], "resources": [resource], "verbs": ["get"]});
            self.ensure(&crate::rbac::grant(
                &user,
                &json!({"kind": "User", "name": user}),
                namespace,
                &[rule],
            ));
            let attributes = json!({"group": "barrier", "resource": resource, "verb": "get", "namespace": namespace});
            until("RBAC", || self.review(&json!({"user": user, "resourceAttributes": attributes})));
        }
    }

    /// Grants `user` the RBAC `rules`, in a namespace or everywhere, and waits until they count.
    pub fn grant(&self, user: &str, namespace: Option<&str>, rules: &[Value]) {
        let name = format!("grant-{}", fastrand::u64(..));
        self.ensure(&crate::rbac::grant(
            &name,
            &json!({"kind": "User", "name": user}),
            namespace,
            rules,
        ));
        self.wait_for_rbac();
    }
}
