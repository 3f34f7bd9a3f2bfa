//! Accepts connections, and lets those under way finish when told to stop.

use std::{pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::{GracefulShutdown, Watcher},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};

use crate::{log, tls::Tls};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than Gatekeeper keeps an idle connection, so that none is closed just as it is reused.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// With the shutdown delay, this stays within a pod's default grace period of 30 s.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

pub async fn serve(
    listener: TcpListener,
    tls: Tls,
    routes: Router,
    stop: impl Future<Output = ()>,
) {
    let (tls, connections, mut stop) = (Arc::new(tls), GracefulShutdown::new(), pin!(stop));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        match accepted {
            Ok((stream, peer)) => {
                let served =
                    serve_connection(stream, tls.clone(), routes.clone(), connections.watcher());
                tokio::spawn(async move {
                    if let Err(error) = served.await {
                        log(&format!("refused {peer}: {error:#}"));
                    }
                });
            }
            // Most likely out of file descriptors, which other connections will free.
            Err(error) => {
                log(&format!("cannot accept a connection: {error}"));
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    if timeout(DRAIN_TIMEOUT, connections.shutdown()).await.is_err() {
        log("stopping with connections still open");
    }
}

/// Fails only if the client is not let in. A client that goes away later is no news.
async fn serve_connection(
    stream: TcpStream,
    tls: Arc<Tls>,
    routes: Router,
    watcher: Watcher,
) -> Result<()> {
    stream.set_nodelay(true)?;
    let stream =
        timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await.context("no TLS handshake")??;
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes));
    let _ = watcher.watch(connection).await;
    Ok(())
}
