// The module that `offblock board` carries is a committed file. It must behave as a fresh build
// does; its bytes may differ, as those depend on the compiler.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Instance, code } from "../../trainer/board/instance.js";
import { board, kinds, model, root, sample, target } from "./project.js";

const STALE = "trainer/board/offblock.wasm is out of date: run ./x web, and commit it";
const paths = [`${root}/trainer/board/offblock.wasm`, `${target}/npm/board.wasm`];
const modules = paths.map((path) => new WebAssembly.Module(readFileSync(path)));

/** What each of the two makes of some bytes: what it says, or why it refuses. */
const loaded = (name, bytes) =>
  Promise.all(modules.map((module) => Instance.load(module, name, bytes).catch(String)));

test("they have the same exports, and import nothing", () => {
  assert.deepEqual(...modules.map(WebAssembly.Module.exports), STALE);
  assert.deepEqual(modules.flatMap(WebAssembly.Module.imports), []);
});

test("both pass the self-test of every shipped model", async () => {
  for (const kind of kinds) {
    const [committed, fresh] = await loaded("rows_load", readFileSync(model(kind)));
    assert.ok(fresh instanceof Instance, `${kind}: ${fresh}`);
    assert.ok(committed instanceof Instance, `${STALE}; ${kind}: ${committed}`);
  }
});

test("they say the same through a stormy day, and after it", async (context) => {
  const period = ["--from", "2013-12-10T05:00", "--until", "2013-12-11T05:00", "--speed", "20000"];
  const server = await board(...kinds.map(model), "--airport", "JFK", ...sample, ...period);
  context.after(server.stop);
  const feed = await fetch(`${server.url}feed`);
  const displays = await loaded(
    "board_load",
    new Uint8Array(await (await fetch(`${server.url}models.obp`)).arrayBuffer()),
  );
  assert.ok(
    displays.every((display) => display instanceof Instance),
    `${STALE}; ${displays}`,
  );

  const seen = new Set();
  const compare = (name, ...values) => {
    const [committed, fresh] = displays.map((display) => {
      display.exports[`board_${name}`](display.handle, ...values);
      return JSON.stringify(display.said());
    });
    assert.equal(committed, fresh, STALE);
    for (const [, kind] of fresh.matchAll(/"kind":"(\w+)"/g)) seen.add(kind);
    return JSON.parse(fresh);
  };
  const look = (now, airport) => {
    compare("told");
    compare("tower", now, code(airport));
    compare("gate", now, code(airport), code("B6"), 1407);
    return compare("departures", now, code(airport)).page.clock;
  };
  const end = Date.parse("2013-12-11T05:00Z") / 60_000;
  reading: for await (const piece of feed.body) {
    // In small parts, so that they are also compared in the middle of a snapshot.
    for (let at = 0; at < piece.length; at += 2048) {
      for (const display of displays) {
        display.give(piece.subarray(at, at + 2048));
        assert.ok(display.exports.board_hear(display.handle, 1000), STALE);
      }
      if (look(1000, "JFK") === end) break reading;
    }
  }
  look(1000, "SEA");
  for (let now = 1000; now < 1070; now++) look(now, "LGA");
  const expected = [
    "no_model",
    "no_clock",
    "warming_up",
    "silent",
    "tower",
    "outlook",
    "too_early",
    "expected",
    "departed",
    "cancelled",
  ];
  assert.deepEqual(
    expected.filter((kind) => !seen.has(kind)),
    [],
  );
});
