//! A compiled module, called through waPC in a fresh instance each time.

use std::{path::Path, thread, time::Duration};

use anyhow::{Context, Result, anyhow};
use wapc::WapcHost;
use wasmtime::{Cache, CacheConfig, Config, Engine};
use wasmtime_provider::{EpochDeadlines, WasmtimeEngineProviderBuilder, WasmtimeEngineProviderPre};

use crate::calls::Host;

/// Kubewarden cuts an evaluation off after this long, unless the policy sets `timeoutEvalSeconds`.
pub const EVALUATION_TIMEOUT: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(100);

/// A compiled module.
pub struct Module {
    provider: WasmtimeEngineProviderPre,
    /// The limit of a call that sets none of its own.
    pub timeout: Duration,
}

impl Module {
    /// Compiles the module at `path`. A call that takes longer than `timeout` is cut off.
    pub fn load(path: &Path, timeout: Duration) -> Result<Self> {
        let (engine, module) = compile(path, Config::new().epoch_interruption(true))?;
        let clock = engine.weak();
        thread::spawn(move || {
            while let Some(engine) = clock.upgrade() {
                engine.increment_epoch();
                drop(engine);
                thread::sleep(TICK);
            }
        });
        let provider =
            WasmtimeEngineProviderBuilder::new().engine(engine).module(module).build_pre()?;
        Ok(Self { provider, timeout })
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
        let ticks = timeout.div_duration_f64(TICK) as u64 + 1;
        let deadlines = EpochDeadlines { wapc_init: ticks, wapc_func: ticks };
        let host = host.clone();
        let instance = WapcHost::new(
            Box::new(self.provider.rehydrate(Some(deadlines))?),
            Some(Box::new(move |_, binding, namespace, operation, payload| {
                Ok(host.call(binding, namespace, operation, payload)?)
            })),
        )?;
        Ok(instance.call(function, payload)?)
    }
}

/// Compiles through a cache beside the executable, because an unoptimized Cranelift is slow.
pub(crate) fn compile(path: &Path, config: &mut Config) -> Result<(Engine, wasmtime::Module)> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut cache = CacheConfig::new();
    cache.with_directory(std::env::current_exe()?.with_file_name("wasmtime-cache"));
    let engine = Engine::new(config.cache(Cache::new(cache).ok()))?;
    let module = wasmtime::Module::new(&engine, bytes)
        .map_err(|error| anyhow!("{} is not a WebAssembly module: {error}", path.display()))?;
    Ok((engine, module))
}
