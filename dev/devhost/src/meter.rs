//! Counts what one call costs. `wasmtime-provider` hides its store, so this speaks waPC itself.

use std::path::Path;

use anyhow::{Context, Result, bail};
use wasmtime::{Caller, Config, Extern, InstancePre, Linker, Store, format_err};

use crate::{calls::Host, module::compile};

/// A module compiled to count its instructions.
pub struct Meter(InstancePre<Exchange>);

/// What a call returned and cost, from instantiation on.
#[derive(Debug)]
pub struct Metered {
    /// The module's answer.
    pub response: Vec<u8>,
    /// Wasmtime fuel: about one unit an instruction.
    pub fuel: u64,
    /// The size that linear memory grew to, in bytes.
    pub memory: usize,
    /// How many calls the module made to the host.
    pub host_calls: usize,
}

struct Exchange {
    host: Host,
    request: Vec<u8>,
    response: Vec<u8>,
    /// The host's last reply or error text.
    reply: Vec<u8>,
    host_calls: usize,
}

const FUNCTION: &str = "validate";
type Guest<'a> = Caller<'a, Exchange>;

impl Meter {
    /// Compiles the module at `path`.
    pub fn load(path: &Path) -> Result<Self> {
        let (engine, module) = compile(path, Config::new().consume_fuel(true))?;
        let mut linker = Linker::new(&engine);
        linker.func_wrap(
            "wapc",
            "__guest_request",
            |mut guest: Guest, function: u32, payload: u32| {
                let request = std::mem::take(&mut guest.data_mut().request);
                write(&mut guest, function, FUNCTION.as_bytes())?;
                write(&mut guest, payload, &request)
            },
        )?;
        for name in ["__guest_response", "__guest_error"] {
            linker.func_wrap("wapc", name, |mut guest: Guest, at: u32, length: u32| {
                guest.data_mut().response = read(&mut guest, at, length)?;
                Ok(())
            })?;
        }
        for name in ["__host_response", "__host_error"] {
            linker.func_wrap("wapc", &format!("{name}_len"), |guest: Guest| {
                guest.data().reply.len() as u32
            })?;
            linker.func_wrap("wapc", name, |mut guest: Guest, at: u32| {
                let reply = std::mem::take(&mut guest.data_mut().reply);
                write(&mut guest, at, &reply)
            })?;
        }
        linker.func_wrap(
            "wapc",
            "__host_call",
            |mut guest: Guest,
             b: u32,
             b_len: u32,
             n: u32,
             n_len: u32,
             o: u32,
             o_len: u32,
             p: u32,
             p_len: u32| {
                let mut text = |at, length| {
                    wasmtime::Result::<_>::Ok(String::from_utf8(read(&mut guest, at, length)?)?)
                };
                let (binding, namespace, operation) =
                    (text(b, b_len)?, text(n, n_len)?, text(o, o_len)?);
                let payload = text(p, p_len)?;
                let exchange = guest.data_mut();
                let reply =
                    exchange.host.call(&binding, &namespace, &operation, payload.as_bytes());
                let succeeded = u32::from(reply.is_ok());
                exchange.reply = reply.unwrap_or_else(String::into_bytes);
                exchange.host_calls += 1;
                Ok(succeeded)
            },
        )?;
        Ok(Self(linker.instantiate_pre(&module)?))
    }

    /// Calls `validate` in a fresh instance.
    pub fn validate(&self, payload: &[u8], host: &Host) -> Result<Metered> {
        // Far above any budget, so that a loop ends in an error.
        const FUEL: u64 = 50_000_000_000;
        let exchange = Exchange {
            host: host.clone(),
            request: payload.into(),
            response: Vec::new(),
            reply: Vec::new(),
            host_calls: 0,
        };
        let mut store = Store::new(self.0.module().engine(), exchange);
        store.set_fuel(FUEL)?;
        let instance = self.0.instantiate(&mut store)?;
        instance.get_typed_func::<(), ()>(&mut store, "wapc_init")?.call(&mut store, ())?;
        let call = instance.get_typed_func::<(u32, u32), u32>(&mut store, "__guest_call")?;
        let succeeded =
            call.call(&mut store, (FUNCTION.len() as u32, payload.len().try_into()?))? == 1;
        let memory =
            instance.get_memory(&mut store, "memory").context("no memory")?.data_size(&store);
        let fuel = FUEL - store.get_fuel()?;
        let Exchange { response, host_calls, .. } = store.into_data();
        if !succeeded {
            bail!("guest error: {}", String::from_utf8_lossy(&response));
        }
        Ok(Metered { response, fuel, memory, host_calls })
    }
}

fn memory(guest: &mut Guest) -> wasmtime::Result<wasmtime::Memory> {
    guest.get_export("memory").and_then(Extern::into_memory).ok_or_else(|| format_err!("no memory"))
}

fn read(guest: &mut Guest, at: u32, length: u32) -> wasmtime::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    memory(guest)?.read(guest, at as usize, &mut bytes)?;
    Ok(bytes)
}

fn write(guest: &mut Guest, at: u32, bytes: &[u8]) -> wasmtime::Result<()> {
    Ok(memory(guest)?.write(guest, at as usize, bytes)?)
}
