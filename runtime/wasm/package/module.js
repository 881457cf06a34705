// Finds and compiles the WebAssembly module, once, and reads model files for it.

import { Instance } from "./instance.js";

let compiled;
let readModule = (url) => fetch(url);

/** Sets the function that reads `offblock.wasm` from its URL if `init` has not been called. */
export function setModuleReader(reader) {
  readModule = reader;
}

async function bytesOf(source) {
  source = await source;
  if (typeof source?.arrayBuffer === "function") {
    if (source.ok === false) throw new Error(`${source.url} answers with status ${source.status}`);
    source = await source.arrayBuffer();
  }
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  }
  if (typeof source?.byteLength === "number") return new Uint8Array(source);
  throw new TypeError("give the file's bytes, a Blob, or what fetch() returns");
}

export async function init(source) {
  const attempt = bytesOf(source).then((bytes) => WebAssembly.compile(bytes));
  compiled = attempt;
  try {
    await attempt;
  } catch (error) {
    // The network may be back for the next try.
    if (compiled === attempt) compiled = undefined;
    throw error;
  }
}

/** Reads `offblock.wasm` from beside this file. A bundle may lack both it and `import.meta.url`. */
async function readDefaultModule() {
  try {
    return await bytesOf(readModule(new URL("./offblock.wasm", import.meta.url)));
  } catch (cause) {
    const remedy = "if it is not beside the bundle, pass it to init() first";
    throw new Error(`cannot read offblock.wasm (${cause.message}): ${remedy}`, { cause });
  }
}

/** An instance that has loaded a model file with the export that is named. */
export async function load(name, source) {
  const ready = compiled ?? init(readDefaultModule());
  const [bytes, module] = await Promise.all([bytesOf(source), compiled, ready]);
  return Instance.load(module, name, bytes);
}
