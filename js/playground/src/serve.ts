// `node serve.js FOLDER PORT` serves the page on loopback, and prints its address.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";

const [folder = ".", port = "0"] = process.argv.slice(2);
const TYPES: Record<string, string> = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".wasm": "application/wasm",
};

const server = createServer((request, response) => {
  // A URL's path holds no `..`, so it stays inside the folder.
  const path = URL.parse(request.url ?? "", "http://localhost")?.pathname ?? "/";
  const file = join(folder, path === "/" ? "index.html" : path);
  readFile(file).then(
    (body) => response.writeHead(200, { "content-type": TYPES[extname(file)] ?? "text/plain" }).end(body),
    () => response.writeHead(404).end(),
  );
});
server.listen(Number(port), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
});
