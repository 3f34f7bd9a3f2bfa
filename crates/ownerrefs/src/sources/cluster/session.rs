//! Sends a request again after a passing failure, as client-go does. Only `ownerrefs guard` writes,
//! and each of its writes is safe to repeat.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use http::{Request, Response, StatusCode, header::RETRY_AFTER};
use hyper_util::client::legacy;
use kube::{Client, Config, client::Body};
use ownerrefs_kube::describe;

use super::credentials;

/// How long one request is retried, and how long all are while none succeeds.
const PATIENCE: Duration = Duration::from_secs(30);
const FIRST_DELAY: Duration = Duration::from_millis(100);
const MAX_RETRIES: u32 = 4;
/// The limit for a server that says when to come back.
const MAX_INVITED_RETRIES: u32 = 10;

pub fn client(config: Config) -> Result<Client> {
    let (client, namespace) = (authenticated(&config)?, config.default_namespace.clone());
    let state = State { client, has_succeeded: false, is_renewed: false, failing_since: None };
    let session = Arc::new(Session { config, state: state.into() });
    Ok(Client::new(tower::service_fn(move |request| session.clone().send(request)), namespace))
}

/// A client with the user's current credentials, and no retries of its own.
fn authenticated(config: &Config) -> Result<Client> {
    let mut config = config.clone();
    (config.auth_info, config.default_retry) = (credentials::current(&config.auth_info)?, false);
    Client::try_from(config).map_err(|error| match describe(&error) {
        cause if cause.contains("UnsupportedCertVersion") => anyhow!(
            "the kubeconfig's client certificate is X.509 version 1, and only version 3 is \
             supported: issue it again with an extension, or use a token"
        ),
        cause => anyhow!("cannot use the kubeconfig: {cause}"),
    })
}

struct Session {
    config: Config,
    state: Mutex<State>,
}

struct State {
    client: Client,
    has_succeeded: bool,
    /// Whether the credentials were renewed since the last success.
    is_renewed: bool,
    failing_since: Option<Instant>,
}

impl Session {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn send(self: Arc<Self>, request: Request<Body>) -> kube::Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let (body, start, mut retries) = (body.collect_bytes().await?, Instant::now(), 0);
        loop {
            let outcome =
                self.send_once(Request::from_parts(head.clone(), body.clone().into())).await;
            match self.delay(&outcome, retries)? {
                Some(delay) if delay < PATIENCE.saturating_sub(start.elapsed()) => {
                    tokio::time::sleep(delay).await;
                }
                _ => return outcome,
            }
            retries += 1;
        }
    }

    /// Reads the whole response, since a connection can also drop in the middle of one.
    async fn send_once(&self, request: Request<Body>) -> kube::Result<Response<Body>> {
        let client = self.state().client.clone();
        let (head, body) = client.send(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect_bytes().await?.into()))
    }

    /// How long to wait before the next try, if there is to be one.
    fn delay(
        &self,
        outcome: &kube::Result<Response<Body>>,
        retries: u32,
    ) -> kube::Result<Option<Duration>> {
        let mut state = self.state();
        let invitation = match outcome {
            Ok(response) if response.status() == StatusCode::UNAUTHORIZED => {
                if !std::mem::replace(&mut state.is_renewed, true) {
                    let renewed = authenticated(&self.config);
                    state.client = renewed.map_err(|error| kube::Error::Service(error.into()))?;
                }
                None
            }
            Ok(response) if is_passing(response.status()) => retry_after(response),
            Ok(_) => {
                (state.has_succeeded, state.is_renewed, state.failing_since) = (true, false, None);
                return Ok(None);
            }
            // A wrong address or certificate does not get better.
            Err(error) if !state.has_succeeded && could_not_connect(error) => return Ok(None),
            Err(_) => None,
        };
        let has_patience =
            state.failing_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE;
        let (limit, delay) = match invitation {
            Some(delay) => (MAX_INVITED_RETRIES, delay),
            None => (MAX_RETRIES, FIRST_DELAY * 2_u32.pow(retries)),
        };
        Ok((has_patience && retries < limit).then_some(delay))
    }
}

fn is_passing(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
}

fn retry_after(response: &Response<Body>) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

fn could_not_connect(error: &kube::Error) -> bool {
    let kube::Error::Service(cause) = error else { return false };
    cause.downcast_ref().is_some_and(legacy::Error::is_connect)
}
