//! Serves Gatekeeper, and lets the requests under way finish when told to stop.

use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum_server::{Handle, Server};
use hyper_util::rt::TokioTimer;
use tokio::net::TcpListener;

use crate::tls::Tls;

/// Longer than Gatekeeper keeps an idle connection, so that none is closed just as it is reused.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// With the shutdown delay, this stays within a pod's default grace period of 30 s.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

pub async fn serve(
    listener: TcpListener,
    tls: Tls,
    routes: Router,
    stop: impl Future<Output = ()>,
) -> Result<()> {
    let handle = Handle::<std::net::SocketAddr>::new();
    let mut server =
        Server::from_listener(listener).acceptor(tls).http1_only().handle(handle.clone());
    server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let stop = async {
        stop.await;
        handle.graceful_shutdown(Some(DRAIN_TIMEOUT));
        Ok(())
    };
    tokio::try_join!(server.serve(routes.into_make_service()), stop)?;
    Ok(())
}
