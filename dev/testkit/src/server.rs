//! A small blocking server of JSON on loopback, for the stand-ins that an API server calls.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::Value;

use crate::control_plane::ControlPlane;

/// Turns the path and the body of a request into the status and the body of its response.
type Handler = dyn Fn(&str, Value) -> (u16, Value) + Send + Sync;

/// Once this is dropped, it closes every connection without an answer.
pub struct Server {
    /// Where it listens.
    pub url: String,
    is_stopped: Arc<AtomicBool>,
}

impl Server {
    /// Serves HTTPS with the certificate of `plane`, or plain HTTP without one.
    pub fn start(
        plane: Option<&ControlPlane>,
        handler: impl Fn(&str, Value) -> (u16, Value) + Send + Sync + 'static,
    ) -> Self {
        let (tls, listener) = (plane.map(tls_of), TcpListener::bind("127.0.0.1:0").unwrap());
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let is_stopped = Arc::<AtomicBool>::default();
        let (handler, stopped) = (Arc::new(handler), is_stopped.clone());
        let serve = move |stream: TcpStream| {
            stream.set_nodelay(true).ok()?;
            let Some(tls) = tls else { return converse(stream, &*handler, &stopped) };
            converse(
                StreamOwned::new(ServerConnection::new(tls).ok()?, stream),
                &*handler,
                &stopped,
            )
        };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serve = serve.clone();
                thread::spawn(move || serve(stream));
            }
        });
        Self { url, is_stopped }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}

fn tls_of(plane: &ControlPlane) -> Arc<ServerConfig> {
    let certificate = CertificateDer::from_pem_file(plane.file("tls.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(plane.file("tls.key")).unwrap();
    #[allow(deprecated)] // Loopback needs no post-quantum key exchange.
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|config| {
                config.with_no_client_auth().with_single_cert(vec![certificate], key)
            });
    config.unwrap().into()
}

fn converse(stream: impl Read + Write, handler: &Handler, is_stopped: &AtomicBool) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut lines = stream.by_ref().lines().map_while(Result::ok);
        let path = lines.next()?.split([' ', '?']).nth(1)?.to_owned();
        let length = lines
            .take_while(|header| !header.is_empty())
            .filter_map(|header| {
                header.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
            })
            .last()?;
        let request = serde_json::from_reader(stream.by_ref().take(length)).ok()?;
        if is_stopped.load(Ordering::Relaxed) {
            return None;
        }
        let (status, body) = handler(&path, request);
        let body = body.to_string();
        let head = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        let response = format!("HTTP/1.1 {status} -\r\n{head}\r\n\r\n{body}");
        stream.get_mut().write_all(response.as_bytes()).ok()?;
        stream.get_mut().flush().ok()?;
    }
}
