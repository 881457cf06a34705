// The npm package works in a bundle for Node.js, which has no offblock.wasm beside it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { model, target } from "./project.js";

const projectDirectory = mkdtempSync(join(tmpdir(), "offblock-bundle-"));
after(() => rmSync(projectDirectory, { recursive: true }));
cpSync(`${target}/npm/offblock`, join(projectDirectory, "node_modules/offblock"), {
  recursive: true,
});
const entryPath = join(projectDirectory, "main.mjs");
const projectRequire = createRequire(entryPath);
writeFileSync(
  entryPath,
  `import { readFile } from "node:fs/promises";
  import { Model, init } from "offblock";
  async function main(modelPath, wasmPath) {
    if (wasmPath) await init(readFile(wasmPath));
    return (await Model.load(readFile(modelPath))).kind;
  }
  main(...process.argv.slice(2)).then(console.log, (error) => console.log(error.message));`,
);

function runProgram(path, ...programArguments) {
  const options = { encoding: "utf8" };
  return execFileSync(process.execPath, [path, model("gate"), ...programArguments], options).trim();
}

async function bundleWithEsbuild(format, filename) {
  const outfile = join(projectDirectory, "esbuild", filename);
  const options = { bundle: true, platform: "node", logLevel: "error" };
  await esbuild.build({ ...options, entryPoints: [entryPath], format, outfile });
  return outfile;
}

async function bundleWithVite() {
  await vite.build({
    root: projectDirectory,
    configFile: false,
    logLevel: "error",
    ssr: { noExternal: true },
    build: { ssr: entryPath, outDir: "vite" },
  });
  return join(projectDirectory, "vite/main.mjs");
}

for (const [name, createBundle] of Object.entries({
  "esbuild's ES module": () => bundleWithEsbuild("esm", "main.mjs"),
  "esbuild's CommonJS": () => bundleWithEsbuild("cjs", "main.cjs"),
  "Vite's SSR": bundleWithVite,
})) {
  test(`${name} bundle loads a model after init, and asks for init without it`, async () => {
    const bundlePath = await createBundle();
    assert.equal(runProgram(bundlePath, projectRequire.resolve("offblock/offblock.wasm")), "gate");
    assert.match(runProgram(bundlePath), /^cannot read offblock.wasm .* pass it to init\(\)/);
  });
}

test("an unbundled program needs no init, and can read package.json", () => {
  assert.equal(runProgram(entryPath), "gate");
  assert.equal(projectRequire("offblock/package.json").name, "offblock");
});
