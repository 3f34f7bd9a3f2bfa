//! Runs a module on wasmi. The `wapc` crate holds the protocol's state, as it does for Wasmtime.

use std::{error::Error, path::Path, sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use policy_host::module::{self, Module};
use wapc::{HOST_NAMESPACE, ModuleState, WebAssemblyEngineProvider, wapc_functions::*};
use wasmi::{Caller, CompilationMode, Config, Engine, Extern, Linker, Memory, Store, TypedFunc};

/// An interpreter is too slow to be held to Kubewarden's clock, so a timeout limits instructions
/// instead. This leaves room for a review of Kubewarden's largest size, 2 MB.
const FUEL_PER_SECOND: u64 = 500_000_000;

type State = Arc<ModuleState>;
type Guest<'a> = Caller<'a, State>;
type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Loads the module at `path`. A call that does more work than fits into `timeout` is cut off.
pub fn load(path: &Path, timeout: Duration) -> Result<Module> {
    // One request calls few of the module's functions, so each is validated when it is first called.
    let engine =
        Engine::new(Config::default().consume_fuel(true).compilation_mode(CompilationMode::Lazy));
    let module = wasmi::Module::new(&engine, module::read(path)?)
        .map_err(|error| anyhow!("{} is not a WebAssembly module: {error}", path.display()))?;
    Ok(Module::new(timeout, move |timeout| {
        let fuel = timeout.as_secs().saturating_mul(FUEL_PER_SECOND);
        Ok(Box::new(Instance { module: module.clone(), fuel, started: None }))
    }))
}

struct Instance {
    module: wasmi::Module,
    fuel: u64,
    started: Option<Started>,
}

struct Started {
    store: Store<State>,
    guest_call: TypedFunc<(i32, i32), i32>,
}

impl WebAssemblyEngineProvider for Instance {
    fn init(&mut self, state: State) -> Outcome<()> {
        let engine = self.module.engine();
        let mut store = Store::new(engine, state);
        store.set_fuel(self.fuel)?;
        let instance = imports(engine)?.instantiate_and_start(&mut store, &self.module)?;
        for start in REQUIRED_STARTS {
            if let Some(start) = instance.get_func(&store, start) {
                start.call(&mut store, &[], &mut [])?;
            }
        }
        let guest_call = instance.get_typed_func(&store, GUEST_CALL)?;
        self.started = Some(Started { store, guest_call });
        Ok(())
    }

    fn call(&mut self, function_length: i32, payload_length: i32) -> Outcome<i32> {
        let Started { store, guest_call } = self.started.as_mut().ok_or("not started")?;
        Ok(guest_call.call(store, (function_length, payload_length))?)
    }

    fn replace(&mut self, _: &[u8]) -> Outcome<()> {
        Err("an instance serves one call, so its module cannot be replaced".into())
    }
}

/// The functions that a waPC module may import.
fn imports(engine: &Engine) -> Outcome<Linker<State>> {
    let mut linker = Linker::new(engine);
    linker
        .func_wrap(HOST_NAMESPACE, GUEST_REQUEST_FN, guest_request)?
        .func_wrap(HOST_NAMESPACE, GUEST_RESPONSE_FN, |guest: Guest, at: u32, length: u32| {
            read(&guest, at, length).map(|bytes| guest.data().set_guest_response(bytes.into()))
        })?
        .func_wrap(HOST_NAMESPACE, GUEST_ERROR_FN, |guest: Guest, at: u32, length: u32| {
            text(&guest, at, length).map(|error| guest.data().set_guest_error(error.into()))
        })?
        .func_wrap(HOST_NAMESPACE, HOST_CONSOLE_LOG, |guest: Guest, at: u32, length: u32| {
            text(&guest, at, length).map(|line| guest.data().do_console_log(line))
        })?
        .func_wrap(HOST_NAMESPACE, HOST_CALL, host_call)?
        .func_wrap(HOST_NAMESPACE, HOST_RESPONSE_LEN_FN, |guest: Guest| {
            guest.data().host_response_len() as u32
        })?
        .func_wrap(HOST_NAMESPACE, HOST_RESPONSE_FN, |mut guest: Guest, at: u32| {
            let response = guest.data().with_host_response(<[u8]>::to_vec).unwrap_or_default();
            write(&mut guest, at, &response)
        })?
        .func_wrap(HOST_NAMESPACE, HOST_ERROR_LEN_FN, |guest: Guest| {
            guest.data().get_host_error().unwrap_or_default().len() as u32
        })?
        .func_wrap(HOST_NAMESPACE, HOST_ERROR_FN, |mut guest: Guest, at: u32| {
            let error = guest.data().get_host_error().unwrap_or_default();
            write(&mut guest, at, error.as_bytes())
        })?;
    Ok(linker)
}

fn guest_request(mut guest: Guest, function: u32, payload: u32) -> Result<(), wasmi::Error> {
    let Some(request) = guest.data().get_guest_request() else { return Ok(()) };
    write(&mut guest, function, request.operation.as_bytes())?;
    write(&mut guest, payload, &request.msg)
}

#[allow(clippy::too_many_arguments)] // The signature is waPC's.
fn host_call(
    guest: Guest,
    binding: u32,
    binding_length: u32,
    namespace: u32,
    namespace_length: u32,
    operation: u32,
    operation_length: u32,
    payload: u32,
    payload_length: u32,
) -> Result<i32, wasmi::Error> {
    let succeeded = guest.data().do_host_call(
        text(&guest, binding, binding_length)?,
        text(&guest, namespace, namespace_length)?,
        text(&guest, operation, operation_length)?,
        read(&guest, payload, payload_length)?,
    );
    succeeded.map_err(|error| wasmi::Error::new(error.to_string()))
}

fn memory(guest: &Guest) -> Result<Memory, wasmi::Error> {
    let memory = guest.get_export("memory").and_then(Extern::into_memory);
    memory.ok_or_else(|| wasmi::Error::new("the module exports no memory"))
}

fn read<'a>(guest: &'a Guest, at: u32, length: u32) -> Result<&'a [u8], wasmi::Error> {
    let onward = memory(guest)?.data(guest).get(at as usize..);
    let bytes = onward.and_then(|bytes| bytes.get(..length as usize));
    bytes.ok_or_else(|| wasmi::Error::new("the module points outside its memory"))
}

fn text<'a>(guest: &'a Guest, at: u32, length: u32) -> Result<&'a str, wasmi::Error> {
    str::from_utf8(read(guest, at, length)?).map_err(|error| wasmi::Error::new(error.to_string()))
}

fn write(guest: &mut Guest, at: u32, bytes: &[u8]) -> Result<(), wasmi::Error> {
    Ok(memory(guest)?.write(guest, at as usize, bytes)?)
}
