//! Gatekeeper's external data protocol. Each key is an excerpt of an AdmissionRequest, as JSON.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::State,
    http::StatusCode,
    routing::post,
};
use owner_references_policy::policy::{Request, Response, Settings, evaluate};
use ownerrefs_kube::Identity;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::{cluster::ApiServer, health::Health};

/// Room for the references of an object of the largest size, twice and with their quotes escaped.
const MAX_BODY_BYTES: usize = 8 << 20;
/// The shipped Rego sends one.
const MAX_KEYS: usize = 16;

pub struct Provider {
    pub settings: Settings,
    pub api_server: ApiServer,
    pub health: Arc<Health>,
    pub timeout: Duration,
}

pub fn routes(provider: Provider) -> Router {
    Router::new().route("/validate", post(validate)).with_state(Arc::new(provider))
}

async fn validate(State(provider): State<Arc<Provider>>, body: Body) -> (StatusCode, Json<Value>) {
    let deadline = Instant::now() + provider.timeout;
    let (status, response) = match read_keys(body, deadline).await {
        Ok(keys) => {
            let mut items = Vec::new();
            for key in keys {
                items.push(match provider.judge(&key, deadline).await {
                    Ok(verdict) => json!({"key": key, "value": verdict}),
                    Err(cause) => {
                        provider.health.count_bad_request();
                        json!({"key": key, "error": cause})
                    }
                });
            }
            (StatusCode::OK, json!({"items": items}))
        }
        Err((status, cause)) => {
            provider.health.count_bad_request();
            (status, json!({"systemError": cause}))
        }
    };
    let (api_version, kind) = ("externaldata.gatekeeper.sh/v1beta1", "ProviderResponse");
    (status, Json(json!({"apiVersion": api_version, "kind": kind, "response": response})))
}

async fn read_keys(body: Body, deadline: Instant) -> Result<Vec<String>, (StatusCode, String)> {
    #[derive(Deserialize)]
    struct ProviderRequest {
        request: Keys,
    }
    #[derive(Deserialize)]
    struct Keys {
        #[serde(default)]
        keys: Vec<String>,
    }

    let bytes = timeout_at(deadline, to_bytes(body, MAX_BODY_BYTES))
        .await
        .map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time".into()))?
        .map_err(|_| {
            let cause = format!("the body is cut off, or larger than {} MiB", MAX_BODY_BYTES >> 20);
            (StatusCode::PAYLOAD_TOO_LARGE, cause)
        })?;
    // The parser's message is dropped, because it quotes the input.
    let bad_request = |cause: &str| Err((StatusCode::BAD_REQUEST, cause.into()));
    match serde_json::from_slice(&bytes) {
        Ok(ProviderRequest { request: Keys { keys } }) if keys.len() <= MAX_KEYS => Ok(keys),
        Ok(_) => bad_request(&format!("a request may hold at most {MAX_KEYS} keys")),
        Err(_) => bad_request(
            "expected a ProviderRequest in JSON, with a list of strings in `request.keys`",
        ),
    }
}

impl Provider {
    /// A constraint sends its own settings, without `ownerKinds`, which is too long for every key.
    fn completed(&self, sent: Value) -> Result<Settings, String> {
        let mut settings = Settings::from_value(sent).map_err(|error| error.to_string())?;
        settings.owner_kinds.clone_from(&self.settings.owner_kinds);
        Ok(settings)
    }

    async fn judge(&self, key: &str, deadline: Instant) -> Result<Value, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Rest {
            user_info: Option<Identity>,
            settings: Option<Value>,
        }

        let request = Request::from_json(key).map_err(|error| error.to_string())?;
        let Rest { user_info, settings } = serde_json::from_str(key)
            .map_err(|_| "malformed admission request: `userInfo` has a wrong `uid` or `extra`")?;
        let settings = settings.map(|sent| self.completed(sent)).transpose()?;
        let settings = settings.as_ref().unwrap_or(&self.settings);
        let cluster =
            self.api_server.for_request(&request, user_info.unwrap_or_default(), deadline);
        let decision = evaluate(&request, settings, &cluster).await;
        self.health.count(&decision);
        let Response { refusal, warnings, .. } = Response::new(&request, settings, &decision);
        let refusal = refusal.map(|refusal| refusal.message).unwrap_or_default();
        Ok(json!({"refusal": refusal, "warnings": warnings}))
    }
}
