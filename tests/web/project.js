// What the tests share: the repository's files, the command, and boards that it serves.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const target = resolve(root, process.env.CARGO_TARGET_DIR ?? "target");
const command = process.env.OFFBLOCK ?? join(target, "release/offblock");

export const model = (kind) => join(root, `models/${kind}.obm`);
export const kinds = readdirSync(join(root, "models")).flatMap(
  (name) => name.match(/.*(?=\.obm$)/) ?? [],
);
export const sample = [
  "--flights",
  join(root, "models/nyc-2013/flights.csv.zip"),
  "--weather",
  join(root, "models/nyc-2013/weather.csv.gz"),
];

/** The bits of the real input rows that training kept beside a model. */
export function trainingRows(kind) {
  return JSON.parse(gunzipSync(readFileSync(join(root, `models/${kind}.training.json.gz`)))).rows;
}

const scratch = mkdtempSync(join(tmpdir(), "offblock-"));
const running = new Set();
process.on("exit", () => {
  running.forEach((child) => child.kill());
  rmSync(scratch, { recursive: true });
});

/** The path of a new file that lasts as long as the process. */
export function temporary(name, contents = "") {
  writeFileSync(join(scratch, name), contents);
  return join(scratch, name);
}

/** The standard output of a command that must succeed. */
export function offblock(...values) {
  return execFileSync(command, values, { encoding: "utf8", maxBuffer: 2 ** 28, stdio: "pipe" });
}

/** Runs `offblock board`, on a free port unless one is named. */
export async function board(...values) {
  const port = values.includes("--port") ? [] : ["--port", "0"];
  const child = spawn(command, ["board", ...values, ...port], { env: { XDG_STATE_HOME: scratch } });
  const closed = once(child, "close");
  running.add(child);
  let warnings = "";
  child.stderr.on("data", (text) => (warnings += text));
  const [url] = await Promise.race([once(createInterface(child.stdout), "line"), closed]);
  if (typeof url !== "string") throw new Error(warnings);
  return {
    url,
    port: new URL(url).port,
    input: child.stdin,
    warnings: () => warnings,
    say: (...events) => events.forEach((event) => child.stdin.write(`${JSON.stringify(event)}\n`)),
    stop: () => (child.kill(), closed),
  };
}

/** Starts the Chromium that `$CHROMIUM` names, with no traffic of its own. */
export async function browser() {
  const { chromium } = await import("playwright-core");
  const args = ["--disable-gpu", "--disable-quic", "--disable-component-update"];
  return chromium.launch({ executablePath: process.env.CHROMIUM, args });
}

/** An empty page of a site whose `/NAME/` are these folders. No server is involved. */
export async function folders(chromium, named) {
  const page = await chromium.newPage();
  await page.route("**", (route) => {
    const [, name, file] = new URL(route.request().url()).pathname.split("/");
    if (name in named) return route.fulfill({ path: join(named[name], file) });
    return route.fulfill({ contentType: "text/html", body: "<!doctype html>" });
  });
  await page.goto("http://localhost/");
  return page;
}
