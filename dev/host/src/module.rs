//! A loaded module, called through waPC in a fresh instance each time.

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result};
use wapc::{WapcHost, WebAssemblyEngineProvider};

use crate::calls::Host;

/// Kubewarden cuts an evaluation off after this long, unless the policy sets `timeoutEvalSeconds`.
pub const EVALUATION_TIMEOUT: Duration = Duration::from_secs(2);

/// One instance of a module, on some engine.
pub type Instance = Box<dyn WebAssemblyEngineProvider>;

/// A loaded module.
pub struct Module {
    instantiate: Box<dyn Fn(Duration) -> Result<Instance> + Send + Sync>,
    /// The limit of a call that sets none of its own.
    pub timeout: Duration,
}

impl Module {
    /// A module whose instances `instantiate` makes, each with a limit on its time.
    pub fn new(
        timeout: Duration,
        instantiate: impl Fn(Duration) -> Result<Instance> + Send + Sync + 'static,
    ) -> Self {
        Self { instantiate: Box::new(instantiate), timeout }
    }

    /// Calls one of the module's functions.
    pub fn call(&self, function: &str, payload: &[u8], host: &Host) -> Result<Vec<u8>> {
        self.call_within(self.timeout, function, payload, host)
    }

    /// Calls one of the module's functions, and cuts it off after `timeout`.
    pub fn call_within(
        &self,
        timeout: Duration,
        function: &str,
        payload: &[u8],
        host: &Host,
    ) -> Result<Vec<u8>> {
        let host = host.clone();
        let instance = WapcHost::new(
            (self.instantiate)(timeout)?,
            Some(Box::new(move |_, binding, namespace, operation, payload| {
                Ok(host.call(binding, namespace, operation, payload)?)
            })),
        )?;
        Ok(instance.call(function, payload)?)
    }
}

/// The bytes of the module at `path`.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    anyhow::ensure!(
        wasmparser::Parser::is_core_wasm(&bytes),
        "{} is not a WebAssembly module",
        path.display()
    );
    Ok(bytes)
}
