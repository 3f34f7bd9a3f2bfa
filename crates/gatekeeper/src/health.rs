//! Health checks, and counts for Prometheus.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::get,
};
use owner_references_policy::policy::{
    Decision, Rule,
    finding::{Cause, Effect},
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};

type Counts<const LABELS: usize> = Family<[(&'static str, &'static str); LABELS], Counter>;

pub struct Health {
    is_shutting_down: AtomicBool,
    registry: Registry,
    requests: Counts<1>,
    findings: Counts<2>,
}

impl Health {
    pub fn new() -> Self {
        let (requests, findings) = (Counts::default(), Counts::default());
        // A series that starts at zero shows its first increase.
        for outcome in ["admitted", "refused", "malformed"] {
            drop(requests.get_or_create(&[("outcome", outcome)]));
        }
        for rule in Rule::ALL {
            for outcome in ["refused", "warned", "unchecked"] {
                drop(findings.get_or_create(&[("rule", rule.id()), ("outcome", outcome)]));
            }
        }
        let mut registry = Registry::with_prefix("owner_references");
        let help = "Admission requests that Gatekeeper asked about";
        registry.register("requests", help, requests.clone());
        registry.register("findings", "Objections of the rules", findings.clone());
        Self { is_shutting_down: AtomicBool::new(false), registry, requests, findings }
    }

    pub fn begin_shutdown(&self) {
        self.is_shutting_down.store(true, Ordering::Relaxed);
    }

    pub fn count(&self, decision: &Decision) {
        let outcome = if decision.is_allowed() { "admitted" } else { "refused" };
        self.requests.get_or_create(&[("outcome", outcome)]).inc();
        for (effect, finding) in &decision.findings {
            let outcome = match (effect, &finding.cause) {
                (_, Cause::Unchecked(..)) => "unchecked",
                (Effect::Deny, _) => "refused",
                (Effect::Warn | Effect::Audit | Effect::Mutate, _) => "warned",
            };
            self.findings.get_or_create(&[("rule", finding.rule.id()), ("outcome", outcome)]).inc();
        }
    }

    pub fn count_bad_request(&self) {
        self.requests.get_or_create(&[("outcome", "malformed")]).inc();
    }
}

pub fn routes(health: Arc<Health>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .with_state(health)
}

/// It does not depend on the API server: a provider that cannot ask still says so at once.
async fn readiness(State(health): State<Arc<Health>>) -> (StatusCode, &'static str) {
    if health.is_shutting_down.load(Ordering::Relaxed) {
        (StatusCode::SERVICE_UNAVAILABLE, "shutting down")
    } else {
        (StatusCode::OK, "ok")
    }
}

async fn metrics(State(health): State<Arc<Health>>) -> Result<impl IntoResponse, StatusCode> {
    let mut text = String::new();
    encode(&mut text, &health.registry).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
