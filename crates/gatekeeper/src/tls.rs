//! Mutual TLS. The provider answers questions about anyone's rights, so only Gatekeeper may ask.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use tokio::net::TcpStream;
use tokio_rustls::{
    TlsAcceptor,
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

struct Loaded {
    acceptor: TlsAcceptor,
    /// What the files held when they were last read, valid or not.
    pem: Pem,
    read_at: Instant,
}

pub struct Tls {
    options: Options,
    loaded: Mutex<Loaded>,
}

impl Tls {
    pub fn load(options: Options) -> Result<Self> {
        let pem = options.read()?;
        let loaded = Loaded { acceptor: pem.acceptor()?, pem, read_at: Instant::now() };
        Ok(Self { options, loaded: Mutex::new(loaded) })
    }

    pub async fn accept(&self, stream: TcpStream) -> Result<TlsStream<TcpStream>> {
        let stream = self.acceptor().accept(stream).await?;
        if let Some(name) = &self.options.client_name {
            let certificate = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
            let certificate = ParsedCertificate::try_from(certificate.context("no certificate")?)?;
            verify_server_name(&certificate, name)
                .context("the certificate lacks --client-name")?;
        }
        Ok(stream)
    }

    /// Picks up renewed files. While they are unusable, as in the middle of a renewal, the old ones serve.
    fn acceptor(&self) -> TlsAcceptor {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if loaded.read_at.elapsed() >= RELOAD_INTERVAL {
            loaded.read_at = Instant::now();
            let renewed = self.options.read().and_then(|pem| {
                if pem != loaded.pem {
                    loaded.pem = pem;
                    loaded.acceptor = loaded.pem.acceptor()?;
                    crate::log("loaded new certificates");
                }
                Ok(())
            });
            if let Err(error) = renewed {
                crate::log(&format!("keeping the previous certificates: {error:#}"));
            }
        }
        loaded.acceptor.clone()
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
    fn acceptor(&self) -> Result<TlsAcceptor> {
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
        Ok(Arc::new(config).into())
    }
}

fn certificates(pem: &[u8], flag: &str) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    all.filter(|all| !all.is_empty()).with_context(|| format!("{flag} holds no PEM certificate"))
}
