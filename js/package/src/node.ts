import { readFileSync } from "node:fs";

import { initSync } from "../generated/binding.js";

initSync({ module: readFileSync(new URL("../generated/binding_bg.wasm", import.meta.url)) });

export * from "./index.js";
