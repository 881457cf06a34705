// One instance of the WebAssembly module, and how bytes, text and codes cross to it.
// The npm package and the departures board share this file.

const decoder = new TextDecoder();

export class Instance {
  /** Has a new instance of `module` load `bytes` with the export that is named. */
  static async load(module, name, bytes) {
    const instance = new Instance((await WebAssembly.instantiate(module)).exports);
    instance.give(bytes);
    instance.handle = instance.exports[name]();
    instance.about = instance.said();
    if (instance.handle === 0) throw new Error(instance.about);
    return instance;
  }

  #bytes = new Uint8Array();

  constructor(exports) {
    this.exports = exports;
  }

  /** The whole memory. When that grows, its old views become empty. */
  get memory() {
    if (this.#bytes.length === 0) this.#bytes = new Uint8Array(this.exports.memory.buffer);
    return this.#bytes;
  }

  /** Fills the inbox. */
  give(bytes) {
    const start = bytes.length < 2 ** 31 ? this.exports.inbox(bytes.length) >>> 0 : 0;
    if (start === 0) throw new RangeError(`${bytes.length} bytes do not fit WebAssembly's memory`);
    this.memory.set(bytes, start);
  }

  /** The value in the outbox. */
  said() {
    const start = this.exports.outbox_start() >>> 0;
    const text = this.memory.subarray(start, start + this.exports.outbox_length());
    return JSON.parse(decoder.decode(text));
  }
}

/** A value as a message shows it. */
export function shown(value) {
  return typeof value === "string" ? JSON.stringify(value.slice(0, 40)) : String(value);
}

/** An airport's or a carrier's code, as the module takes it. */
export function code(text, field) {
  if (typeof text !== "string" || !/^[A-Za-z0-9]{1,3}$/.test(text)) {
    throw new TypeError(`${field} is ${shown(text)}: give an IATA code, such as "JFK" or "B6"`);
  }
  return text.charCodeAt(0) | (text.charCodeAt(1) << 8) | (text.charCodeAt(2) << 16);
}
