import init from "../generated/binding.js";

await init({ module_or_path: new URL("../generated/binding_bg.wasm", import.meta.url) });

export * from "./index.js";
