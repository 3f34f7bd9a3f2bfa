//! Mutual TLS. The provider answers questions about anyone's rights, so only Gatekeeper may ask.

use std::{fs, io, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum_server::{
    accept::{Accept, NoDelayAcceptor},
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use futures::{TryFutureExt, future::BoxFuture};
use tokio::net::TcpStream;
use tokio_rustls::{
    rustls::{
        RootCertStore, ServerConfig,
        client::verify_server_name,
        crypto::ring,
        pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
        server::{ParsedCertificate, WebPkiClientVerifier},
        version::TLS13,
    },
    server::TlsStream,
};

const RELOAD_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Options {
    /// The provider's certificate, with any intermediates
    #[arg(long, value_name = "FILE")]
    cert_file: PathBuf,
    /// Its private key
    #[arg(long, value_name = "FILE")]
    key_file: PathBuf,
    /// The CA that signs Gatekeeper's client certificate
    #[arg(long, value_name = "FILE")]
    client_ca_file: PathBuf,
    /// A DNS name that the client certificate must have, since that CA may sign others too
    #[arg(long, value_name = "NAME", value_parser = |name: &str| ServerName::try_from(name.to_owned()))]
    client_name: Option<ServerName<'static>>,
}

/// The contents of the three files.
#[derive(PartialEq)]
struct Pem {
    certificate: Vec<u8>,
    key: Vec<u8>,
    client_ca: Vec<u8>,
}

/// Lets in only a client with Gatekeeper's certificate.
#[derive(Clone)]
pub struct Tls {
    acceptor: RustlsAcceptor<NoDelayAcceptor>,
    client_name: Option<ServerName<'static>>,
}

impl Tls {
    /// Loads the files, and from then on picks up renewed files.
    pub fn load(options: Options) -> Result<Self> {
        let (pem, client_name) = (options.read()?, options.client_name.clone());
        let config = RustlsConfig::from_config(pem.config()?);
        tokio::spawn(reload(options, pem, config.clone()));
        Ok(Self { acceptor: RustlsAcceptor::new(config).acceptor(NoDelayAcceptor), client_name })
    }

    async fn handshake(self, stream: TcpStream) -> Result<TlsStream<TcpStream>> {
        let (stream, _) = self.acceptor.accept(stream, ()).await?;
        if let Some(name) = &self.client_name {
            let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
            let certificate = ParsedCertificate::try_from(certificate.context("no certificate")?)?;
            verify_server_name(&certificate, name)
                .context("the certificate lacks --client-name")?;
        }
        Ok(stream)
    }
}

impl<S: Send + 'static> Accept<TcpStream, S> for Tls {
    type Stream = TlsStream<TcpStream>;
    type Service = S;
    type Future = BoxFuture<'static, io::Result<(Self::Stream, S)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        let peer = stream.peer_addr().map_or("a client".into(), |peer| peer.to_string());
        let refused = move |error| {
            crate::log(&format!("refused {peer}: {error:#}"));
            io::Error::other(error)
        };
        Box::pin(self.clone().handshake(stream).map_ok(|stream| (stream, service)).map_err(refused))
    }
}

/// While the files are unusable, as in the middle of a renewal, the previous certificates serve.
async fn reload(options: Options, mut known: Pem, config: RustlsConfig) {
    loop {
        tokio::time::sleep(RELOAD_INTERVAL).await;
        let renewed = options.read().and_then(|pem| {
            if pem != known {
                known = pem;
                config.reload_from_config(known.config()?);
                crate::log("loaded new certificates");
            }
            Ok(())
        });
        if let Err(error) = renewed {
            crate::log(&format!("keeping the previous certificates: {error:#}"));
        }
    }
}

impl Options {
    fn read(&self) -> Result<Pem> {
        let read = |path: &PathBuf| {
            fs::read(path).with_context(|| format!("cannot read {}", path.display()))
        };
        Ok(Pem {
            certificate: read(&self.cert_file)?,
            key: read(&self.key_file)?,
            client_ca: read(&self.client_ca_file)?,
        })
    }
}

impl Pem {
    fn config(&self) -> Result<Arc<ServerConfig>> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(&self.client_ca, "--client-ca-file")?);
        #[allow(deprecated)] // kube-rs brings ring, which lacks only the post-quantum key exchange.
        let crypto = Arc::new(ring::default_provider());
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone())
            .build()
            .context("--client-ca-file")?;
        // The parser's message can quote the key.
        let key =
            PrivateKeyDer::from_pem_slice(&self.key).ok().context("--key-file holds no PEM key")?;
        let config = ServerConfig::builder_with_provider(crypto)
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(clients)
            .with_single_cert(certificates(&self.certificate, "--cert-file")?, key)
            .context("--cert-file and --key-file do not make a pair")?;
        Ok(Arc::new(config))
    }
}

fn certificates(pem: &[u8], flag: &str) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    all.filter(|all| !all.is_empty()).with_context(|| format!("{flag} holds no PEM certificate"))
}
