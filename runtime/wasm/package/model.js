// The first level: feature rows in, outputs out.

import { load } from "./module.js";

export class Model {
  #evaluate;
  #handle;
  #room;
  #inputs;
  #outputs;
  #firstOutputs;

  static async load(source) {
    return new Model(await load("rows_load", source));
  }

  constructor({ exports, handle, about }) {
    this.kind = about.kind;
    this.inputs = about.inputs;
    this.outputs = about.outputs;
    this.inputNames = Object.freeze(about.input_names);
    this.outputNames = Object.freeze(about.output_names);
    this.#evaluate = exports.rows_evaluate;
    this.#handle = handle;
    this.#room = about.room;
    // The memory does not grow after loading, so these stay good.
    const view = (start, length) => new Float32Array(exports.memory.buffer, start, length);
    this.#inputs = view(about.inputs_at, about.room * about.inputs);
    this.#outputs = view(about.outputs_at, about.room * about.outputs);
    this.#firstOutputs = view(about.outputs_at, about.outputs);
    Object.freeze(this);
  }

  evaluate(rows, into) {
    const values = rows instanceof Float32Array ? rows : floats(rows);
    const count = values.length / this.inputs;
    if (!Number.isInteger(count)) {
      throw new RangeError(`${values.length} values are not whole rows of ${this.inputs} inputs`);
    }
    into ??= new Float32Array(count * this.outputs);
    if (into.length !== count * this.outputs) {
      throw new RangeError(`the outputs need ${count * this.outputs} values, not ${into.length}`);
    }
    if (count === 1) {
      this.#inputs.set(values);
      this.#evaluate(this.#handle, 1);
      into.set(this.#firstOutputs);
      return into;
    }
    for (let first = 0; first < count; first += this.#room) {
      const now = Math.min(this.#room, count - first);
      this.#inputs.set(values.subarray(first * this.inputs, (first + now) * this.inputs));
      this.#evaluate(this.#handle, now);
      into.set(this.#outputs.subarray(0, now * this.outputs), first * this.outputs);
    }
    return into;
  }
}

/** A typed array would take null for 0, and a nested row for one missing value. */
function floats(values) {
  if (typeof values?.length !== "number") throw new TypeError("the rows are not an array");
  return Float32Array.from(values, (value, at) => {
    if (typeof (value ?? NaN) === "number") return value ?? NaN;
    throw new TypeError(`value ${at} is not a number: give the rows as one flat array of numbers`);
  });
}
