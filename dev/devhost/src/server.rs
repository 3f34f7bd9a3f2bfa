//! Serves policies as TLS admission webhooks, at `/validate/<name>`, and to the audit scanner at `/audit/<name>`.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::Result;
use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response, StatusCode,
    body::{Bytes, Incoming},
    header::{CONTENT_TYPE, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::Semaphore};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use crate::admission::Policy;

/// Kubewarden answers a larger review with HTTP 413.
const MAX_REVIEW_BYTES: usize = 2 << 20;

/// A policy server.
pub struct Server {
    policies: BTreeMap<String, Policy<'static>>,
    workers: Semaphore,
    /// Served at `/counts`, so that a test can tell what became of other clients' requests.
    reviews: AtomicU64,
    objections: AtomicU64,
}

impl Server {
    /// A server that evaluates at most `workers` requests at once.
    pub fn new(policies: BTreeMap<String, Policy<'static>>, workers: usize) -> Self {
        Self {
            policies,
            workers: Semaphore::new(workers),
            reviews: AtomicU64::new(0),
            objections: AtomicU64::new(0),
        }
    }

    /// Serves until the process ends.
    pub async fn serve(self, listener: TcpListener, certificate: &Path, key: &Path) -> Result<()> {
        let chain = CertificateDer::pem_file_iter(certificate)?.collect::<Result<_, _>>()?;
        #[allow(deprecated)] // It takes the one provider that is compiled in.
        let tls = ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?;
        let (tls, server) = (TlsAcceptor::from(Arc::new(tls)), Arc::new(self));
        loop {
            let (stream, _) = listener.accept().await?;
            let (tls, server) = (tls.clone(), server.clone());
            tokio::spawn(async move {
                stream.set_nodelay(true)?;
                let service = service_fn(|request| server.clone().respond(request));
                http1::Builder::new()
                    .serve_connection(TokioIo::new(tls.accept(stream).await?), service)
                    .await?;
                anyhow::Ok(())
            });
        }
    }

    async fn respond(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Full<Bytes>>, Infallible> {
        let body = self.route(request).await;
        let mut response =
            Response::new(body.as_ref().map(Value::to_string).unwrap_or_default().into());
        *response.status_mut() = body.err().unwrap_or(StatusCode::OK);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(response)
    }

    async fn route(self: Arc<Self>, request: Request<Incoming>) -> Result<Value, StatusCode> {
        let path = request.uri().path();
        if path == "/counts" {
            return Ok(json!({"reviews": self.reviews, "objections": self.objections}));
        }
        let is_audit = path.starts_with("/audit/");
        let name = path.strip_prefix(if is_audit { "/audit/" } else { "/validate/" });
        let name = name.filter(|name| self.policies.contains_key(*name));
        let name = name.ok_or(StatusCode::NOT_FOUND)?.to_owned();
        self.reviews.fetch_add(1, Ordering::Relaxed);
        // It is read whole, or a client that is still sending would see a broken pipe and no status.
        let body = request.collect().await.map_err(|_| StatusCode::BAD_REQUEST)?.to_bytes();
        if body.len() > MAX_REVIEW_BYTES {
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
        let review: Value = serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_REQUEST)?;

        let _worker = self.workers.acquire().await;
        let server = self.clone();
        let response = tokio::task::spawn_blocking(move || {
            let policy = &server.policies[&name];
            // The scanner gets the verdict of a policy in monitor mode too.
            let for_scanner = is_audit.then(|| Policy { monitor: false, ..policy.clone() });
            for_scanner.as_ref().unwrap_or(policy).admit(&review["request"])
        })
        .await;
        let response = response.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
        let objects = response["allowed"] == false || !response["warnings"].is_null();
        self.objections.fetch_add(objects.into(), Ordering::Relaxed);
        Ok(
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}),
        )
    }
}
