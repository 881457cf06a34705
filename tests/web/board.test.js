// The departures board in headless Chromium, served by `offblock board`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { illegible } from "./legibility.js";
import { board, browser, kinds, model, sample, temporary } from "./project.js";

const chromium = await browser();
after(() => chromium.close());

/** A display's page. The test fails if that throws, breaks its policy or asks another server. */
async function display(context, url, { hasFakeClock } = {}) {
  const page = await chromium.newPage({ viewport: { width: 1920, height: 1080 } });
  const faults = [];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on(
    "request",
    (request) =>
      new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()),
  );
  context.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  if (hasFakeClock) await page.clock.install();
  await page.goto(url);
  return page;
}

const shows = (page, text, within = "body") =>
  page.locator(within, { hasText: text }).first().waitFor();
const row = (page, name) => page.locator("tr", { hasText: name }).locator("td").allTextContents();

async function readsWell(page) {
  for (const [width, height] of [
    [1080, 1920],
    [1920, 1080],
  ]) {
    await page.setViewportSize({ width, height });
    await page.waitForFunction(
      (rows) =>
        [rows, ""].includes(
          document.querySelector("tbody")?.style.getPropertyValue("--rows") ?? "",
        ),
      width < height ? "11" : "9",
    );
    assert.deepEqual(await page.evaluate(illegible), [], `${page.url()} at ${width} by ${height}`);
  }
}

const flight = (number, dest = "LAX") => ({
  flight: `DL${number}`,
  origin: "JFK",
  dest,
  scheduled_departure: `2013-12-10T14:${number}Z`,
});
/** Five flights from 09:10 in New York, where it is 08:30. */
const morning = [
  ...[10, 20, 30, 40, 50].map((number) => ({
    event: "schedule",
    at: "2013-12-10T06:00Z",
    ...flight(number),
  })),
  { event: "tick", at: "2013-12-10T13:30Z" },
];

async function recorded(context, ...values) {
  const server = await board(model("gate"), "--airport", "JFK", "--recorded", ...values);
  context.after(server.stop);
  return server;
}

// Its feed ends now, and the last test looks at it.
const abandoned = await board(model("gate"), "--airport", "JFK", "--recorded");
const isAbandoned = new Promise((resume) => setTimeout(resume, 60_000));
after(abandoned.stop);
abandoned.say(...morning);
abandoned.input.end();

test("a replayed day reads well in each view, either way up", async (context) => {
  const models = kinds.map(model);
  const server = await board(
    ...models,
    "--airport",
    "JFK",
    ...sample,
    "--from",
    "2013-12-10T17:00",
    "--speed",
    "0.01",
  );
  context.after(server.stop);
  assert.match(server.url, /^http:\/\/127\.0\.0\.1:/);
  const page = await display(context, `${server.url}?page=2`);
  await shows(page, "Cancelled");
  await readsWell(page);

  await page.goto(`${server.url}?flight=b61407`);
  await shows(page, "Late inbound aircraft");
  assert.match(
    await page.innerText("main"),
    /Washington\s+IAD\s+Scheduled\s+17:40\s+Expected\s+\+\d+ min\s+18:\d\d/,
  );
  await readsWell(page);

  await page.goto(`${server.url}?view=tower`);
  await shows(page, "On-time rate");
  // In the sample, these are the flights of 15:00 to 19:59 UTC that left late.
  assert.deepEqual((await page.locator(".hours .plot b").allTextContents()).slice(0, 5), [
    "5",
    "1",
    "4",
    "6",
    "10",
  ]);
  assert.equal(await page.locator(".days .column").count(), 5);
  await readsWell(page);

  await page.goto(`${server.url}?airport=SEA`);
  await shows(page, "No model");
  await readsWell(page);
});

test("an official status replaces the forecast, in words", async (context) => {
  const server = await recorded(context);
  const page = await display(context, `${server.url}?view=departures`);
  await shows(page, "Clock not set");
  server.say(...morning);
  await shows(page, "09:10", "td.expected");
  const gate = await display(context, server.url);
  server.say(
    { event: "cancellation", ...flight(10) },
    { event: "off_block", ...flight(20) },
    { event: "diversion", ...flight(30) },
    { event: "estimate", ...flight(40), estimated_departure: "2013-12-10T16:40Z" },
    { event: "schedule", ...flight(55, "DFW") },
    { event: "show", flight: "DL10" },
  );
  await shows(page, "Airline 11:40");
  assert.deepEqual(await row(page, "DL 10"), [
    "09:10",
    "Los AngelesLAX",
    "DL 10",
    "Cancelled",
    "",
    "",
    "",
  ]);
  assert.deepEqual((await row(page, "DL 20")).slice(3), ["Departed", "", "Left at 08:30", ""]);
  assert.deepEqual((await row(page, "DL 30")).slice(3), ["Diverted", "", "", ""]);
  assert.deepEqual((await row(page, "DL 40")).slice(3, 6), ["+2 h 00", "11:40", "Airline 11:40"]);
  await shows(page, /advisory.*No recent weather/, "footer");
  await readsWell(page);

  await shows(gate, "Official status");
  assert.match(
    await gate.innerText("main"),
    /^Los Angeles\s+LAX\s+Scheduled\s+09:10\s+Cancelled\s+Please see your airline\s*$/,
  );
  await readsWell(gate);
  server.say({ event: "show", flight: "DL40" });
  await shows(gate, "Airline says");
  await readsWell(gate);
});

test("without its server it takes the forecasts down, and then it reconnects", async (context) => {
  const state = ["--state", `${temporary("name")}.state`];
  let server = await recorded(context, ...state);
  server.say(...morning);
  const page = await display(context, server.url, { hasFakeClock: true });
  await shows(page, "DL 50");
  await page.evaluate(() => (window.isFirstLoad = true));
  await server.stop();
  await page.clock.fastForward(61_000);
  await shows(page, /No live data\s*The feed stopped at 08:30/);
  assert.equal(await page.locator("table, time").count(), 0);

  // The page is told of the flights by the saved state, and of the cancellation by the snapshot.
  server = await recorded(context, ...state, "--port", server.port);
  server.say({ event: "cancellation", at: "2013-12-10T13:45Z", ...flight(20) });
  await shows(page, "Cancelled");
  assert.equal(await page.locator("tbody tr").count(), 5);
  assert.ok(await page.evaluate(() => window.isFirstLoad));

  await server.stop();
  server = await recorded(context, model("ga-bp"), ...state, "--port", server.port);
  server.say({ event: "off_block", ...flight(30) }, { event: "show", flight: "DL30" });
  await shows(page, "The arrival forecast is advisory");
});

test("a connection that dies without a word is replaced", async (context) => {
  const server = await recorded(context);
  const sockets = [];
  const relay = createServer((socket) => {
    const onward = connect(server.port, "127.0.0.1");
    sockets.push(
      socket.on("error", () => {}),
      onward.on("error", () => {}),
    );
    socket.pipe(onward).pipe(socket);
  });
  await new Promise((resume) => relay.listen(0, "127.0.0.1", resume));
  context.after(() => (relay.close(), sockets.forEach((socket) => socket.destroy())));
  server.say(...morning);
  const page = await display(context, `http://127.0.0.1:${relay.address().port}/`, {
    hasFakeClock: true,
  });
  await shows(page, "DL 50");
  sockets.forEach((socket) => socket.unpipe().pause());
  server.say({ event: "cancellation", ...flight(20) });
  await page.clock.fastForward(21_000);
  await shows(page, "Cancelled");
});

test("text from the feed, a recipe, a model or the address stays text", async (context) => {
  const markup = '<img src=x onerror="document.title=1">';
  const recipe = temporary(
    "recipe.toml",
    `[data.airports]\nQQ1 = { zone = "UTC", city = '${markup}\\' }`,
  );
  const [tower, measure] = [readFileSync(model("st-lightgbm")), '<hr id="a">\\\u0001<hr>"'];
  for (let at; (at = tower.indexOf("delayed_departures")) >= 0;) tower.write(measure, at);
  // A gzip file ends with the CRC-32 of its contents, and their length.
  gzipSync(tower.subarray(12)).subarray(-8, -4).copy(tower, 8);
  const server = await recorded(context, temporary("tower.obm", tower), "--recipe", recipe);
  server.say(
    {
      event: "schedule",
      at: "2013-12-08T13:00Z",
      ...flight(11),
      scheduled_departure: "2013-12-08T13:00Z",
    },
    { event: "off_block", ...flight(11), scheduled_departure: "2013-12-08T13:00Z" },
    ...morning,
    ...["carrier", "flight", "origin", "dest"].map((field) => ({
      event: "schedule",
      ...flight(12),
      [field]: markup,
    })),
    { event: "schedule", ...flight(13, "QQ1"), tail: markup },
  );
  const page = await display(context, server.url);
  for (const [query, text] of [
    ["", `${markup}\\`],
    ["?flight=DL13", markup],
    ["?view=tower", measure],
    [`?flight=${markup}`, "<img src=x"],
  ]) {
    await page.goto(server.url + query);
    await shows(page, text, "main");
    assert.equal(await page.locator("main img, hr").count(), 0);
    assert.equal(await page.title(), "Departures");
  }
  assert.equal(server.warnings().match(/is skipped/g).length, 4);
  // The policy stands behind all that, and the console says so.
  page.removeAllListeners("console");
  await assert.rejects(
    page.evaluate(() => (document.createElement("p").innerHTML = "<hr>")),
    /TrustedHTML/,
  );
});

test("a minute after the feed ends, a new display is given no forecast either", async (context) => {
  await isAbandoned;
  const page = await display(context, abandoned.url);
  // With its own clock stopped, only the server can tell it how old the news is.
  await page.clock.setFixedTime(Date.now());
  for (const view of ["departures", "gate", "tower"]) {
    await page.goto(`${abandoned.url}?view=${view}`);
    await shows(page, "The feed stopped at");
  }
  await readsWell(page);
});
