// Times the npm package beside onnxruntime-web, in headless Chromium. `./x bench-web` calls this,
// with the kinds of model to time, or none for all.

import {
  browser,
  folders,
  kinds,
  model,
  offblock,
  root,
  target,
  temporary,
  trainingRows,
} from "../../tests/web/project.js";

/** Runs in the page. Gives microseconds a row, for calls of one row and of all of them. */
async function race({ kind, bits }) {
  const [ROWS, PASSES, PASS_MS] = [256, 21, 10];
  const [{ Model }, ort] = await Promise.all([
    import("/offblock/index.js"),
    import("/ort/ort.wasm.min.mjs"),
  ]);
  ort.env.wasm.numThreads = 1;
  const ours = await Model.load(fetch(`/models/${kind}.obm`));
  const session = await ort.InferenceSession.create(`/onnx/${kind}.onnx`, {
    graphOptimizationLevel: "all",
  });
  const rows = new Float32Array(Uint32Array.from(JSON.parse(bits)).buffer).slice(
    0,
    ROWS * ours.inputs,
  );
  const count = rows.length / ours.inputs;
  const each = Array.from({ length: count }, (_, at) =>
    rows.slice(at * ours.inputs, (at + 1) * ours.inputs),
  );
  const feed = (values) => ({
    [session.inputNames[0]]: new ort.Tensor(values, [values.length / ours.inputs, ours.inputs]),
  });
  const [feeds, all] = [each.map(feed), feed(rows)];

  const [found, expected] = [
    ours.evaluate(rows),
    (await session.run(all))[session.outputNames[0]].data,
  ];
  const rms = (values) =>
    Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0) / values.length);
  const mean = expected.reduce((sum, value) => sum + value) / expected.length;
  const gap =
    rms(found.map((value, at) => value - expected[at])) /
    rms(expected.map((value) => value - mean));
  if (!(gap < 0.03)) throw new Error(`${kind}: the two differ by ${gap} standard deviations`);

  const ways = [
    async () => {
      for (const row of feeds) await session.run(row);
    },
    () => {
      for (const row of each) ours.evaluate(row);
    },
    () => session.run(all),
    () => ours.evaluate(rows),
  ];
  const times = ways.map(() => []);
  for (let pass = 0; pass < PASSES; pass++) {
    for (const [at, way] of ways.entries()) {
      let done = 0;
      const start = performance.now();
      for (; performance.now() - start < PASS_MS; done += count) await way();
      times[at].push((1000 * (performance.now() - start)) / done);
    }
  }
  return {
    count,
    version: ort.env.versions.web,
    times: times.map((passes) => Math.min(...passes)),
  };
}

const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const chromium = await browser();
let peer;
console.log(
  "| Model | Rows a call | onnxruntime-web, µs a row | offblock, µs a row | Times as fast |\n|---|---:|---:|---:|---:|",
);
for (const kind of process.argv.length > 2 ? process.argv.slice(2) : kinds) {
  const onnx = temporary(`${kind}.onnx`);
  offblock("export", model(kind), "--out", onnx);
  const page = await folders(chromium, {
    offblock: `${target}/npm/offblock`,
    ort: `${root}/benches/web/node_modules/onnxruntime-web/dist`,
    models: `${root}/models`,
    onnx: `${onnx}/..`,
  });
  const { count, version, times } = await page.evaluate(race, {
    kind,
    bits: JSON.stringify(trainingRows(kind)),
  });
  for (const [name, rows, theirs, ours] of [
    [`\`${kind}\``, 1, times[0], times[1]],
    ["", count, times[2], times[3]],
  ]) {
    console.log(
      `| ${name} | ${rows.toLocaleString("en")} | ${figure(theirs)} | ${figure(ours)} | ${(theirs / ours).toFixed(1)} |`,
    );
  }
  peer = version;
  await page.close();
}
console.log(`\nonnxruntime-web ${peer}, Chromium ${chromium.version()}`);
await chromium.close();
