//! Runs a module on Wasmtime, as Kubewarden does.

use std::{env, fs::File, path::Path, thread, time::Duration};

use anyhow::{Result, anyhow};
use policy_host::module::read;
pub use policy_host::module::{EVALUATION_TIMEOUT, Module};
use wasmtime::{Cache, CacheConfig, Config, Engine, OptLevel, RegallocAlgorithm};
use wasmtime_provider::{EpochDeadlines, WasmtimeEngineProviderBuilder};

const TICK: Duration = Duration::from_millis(100);

/// Compiles the module at `path`. A call that takes longer than `timeout` is cut off.
pub fn load(path: &Path, timeout: Duration) -> Result<Module> {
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
    Ok(Module::new(timeout, move |timeout| {
        let ticks = timeout.div_duration_f64(TICK) as u64 + 1;
        let deadlines = EpochDeadlines { wapc_init: ticks, wapc_func: ticks };
        Ok(Box::new(provider.rehydrate(Some(deadlines))?))
    }))
}

/// Compiles through a cache beside the workspace's binaries, because an unoptimized Cranelift is slow.
pub(crate) fn compile(path: &Path, config: &mut Config) -> Result<(Engine, wasmtime::Module)> {
    let bytes = read(path)?;
    let mut folder = env::current_exe()?.with_file_name("");
    if folder.ends_with("deps") {
        folder.pop();
    }
    // Of the tests that start together, one compiles and the others wait for its result.
    let lock = File::create(folder.join("wasmtime-cache.lock"))?;
    lock.lock()?;
    let mut cache = CacheConfig::new();
    cache.with_directory(folder.join("wasmtime-cache"));
    // The benchmark is a release build, and keeps Kubewarden's settings.
    if cfg!(debug_assertions) {
        config.cranelift_opt_level(OptLevel::None);
        config.cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
    }
    let engine = Engine::new(config.cache(Cache::new(cache).ok()))?;
    let module = wasmtime::Module::new(&engine, bytes)
        .map_err(|error| anyhow!("{} is not a WebAssembly module: {error}", path.display()))?;
    Ok((engine, module))
}
