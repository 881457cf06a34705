// The npm package gives the bits of `offblock predict` on every shipped model, at both levels,
// and refuses what is wrong.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  browser,
  folders,
  kinds,
  model,
  offblock,
  root,
  sample,
  target,
  temporary,
  trainingRows,
} from "./project.js";

const { Kiosk, Model } = await import(pathToFileURL(`${target}/npm/offblock/node.js`));
const bytes = (kind) => readFileSync(model(kind));
const MINUTE = 60_000;

function table(csv) {
  const [names, ...rows] = csv
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  return rows.map((row) => Object.fromEntries(names.map((name, at) => [name, row[at]])));
}

for (const kind of kinds) {
  test(`${kind} evaluates rows with the host's bits, singly and in a batch`, async () => {
    const loaded = await Model.load(bytes(kind));
    const rows = new Float32Array(Uint32Array.from(trainingRows(kind)).buffer);
    const each = Array.from({ length: rows.length / loaded.inputs }, (_, at) =>
      rows.subarray(at * loaded.inputs, (at + 1) * loaded.inputs),
    );
    const names =
      loaded.inputNames.length > 0 ? loaded.inputNames : Array.from(each[0], (_, at) => `x${at}`);
    const csv = temporary("rows.csv", [names, ...each].map((row) => row.join(",")).join("\n"));
    const expected = Float32Array.from(
      table(offblock("predict", model(kind), "--rows", csv)).flatMap(Object.values),
    );
    assert.ok(each.length > 1);
    assert.deepEqual(loaded.evaluate(rows), expected);
    assert.deepEqual(Float32Array.from(each.flatMap((row) => [...loaded.evaluate(row)])), expected);
  });
}

const [flights, weather] = [sample.slice(0, 2), sample.slice(2)].map((data) =>
  offblock("ingest", ...data),
);

/** The first days of the sample: the arguments that name them, and their events in order. */
function history(days) {
  const end = new Date(Date.UTC(2013, 0, 1 + days)).toISOString();
  const [ours, reports] = [
    [flights, 5],
    [weather, 1],
  ].map(([csv, column]) =>
    csv
      .trim()
      .split("\n")
      .filter((line, at) => at === 0 || line.split(",")[column] < end)
      .join("\n"),
  );
  const events = [];
  for (const { airport, observed_at, phenomena, ...cells } of table(reports)) {
    const readings = Object.entries(cells).map(([name, cell]) => [name, cell ? +cell : null]);
    const report = { ...Object.fromEntries(readings), phenomena: phenomena.match(/\w+/g) ?? [] };
    events.push({ event: "weather", at: new Date(observed_at), airport, ...report });
  }
  for (const row of table(ours)) {
    const { carrier, origin, dest, scheduled_departure, scheduled_arrival, tail } = row;
    const add = (event, at, more) =>
      events.push({
        event,
        at: new Date(at),
        carrier,
        flight: +row.flight,
        origin,
        dest,
        scheduled_departure,
        ...more,
      });
    add("schedule", Date.parse(scheduled_departure) - 1440 * MINUTE, {
      scheduled_arrival: scheduled_arrival || null,
      tail,
    });
    if (row.actual_departure) add("off_block", row.actual_departure);
    if (row.status === "flown" && row.actual_arrival) add("on_block", row.actual_arrival);
    if (row.status === "cancelled") add("cancellation", scheduled_departure);
    if (row.status === "diverted")
      add("diversion", [scheduled_arrival, row.actual_departure].sort()[1]);
  }
  const order = ["weather", "schedule", "off_block", "on_block", "cancellation", "diversion"];
  events.sort((a, b) => a.at - b.at || order.indexOf(a.event) - order.indexOf(b.event));
  return {
    events,
    data: ["--flights", temporary("f.csv", ours), "--weather", temporary("w.csv", reports)],
  };
}

/** When `predict` made a row's forecast, what to ask, and the values that it printed. */
function question(task, row) {
  if (task === "next_hour")
    return [row.period, (kiosk) => kiosk.airport(row.airport), { next_hour: row.forecast }];
  if (task === "next_days") {
    // New York's midnight, in summer time.
    const midnight = Date.parse(row.period) + (4 * 60 - (row.steps_ahead - 1) * 1440) * MINUTE;
    return [
      midnight,
      (kiosk) => kiosk.airport(row.airport),
      { [`day_${row.steps_ahead}`]: row.forecast },
    ];
  }
  const { carrier, flight, origin, dest, scheduled_departure, issued_at, ...values } = row;
  return [
    issued_at,
    (kiosk) => kiosk.flight({ carrier, flight: +flight, origin, dest, scheduled_departure }),
    values,
  ];
}

for (const kind of kinds) {
  test(`${kind} turns events into the forecasts of predict`, async () => {
    const kiosk = await Kiosk.load(bytes(kind));
    const { events, data } = history(kiosk.task === "next_days" ? 96 : 6);
    const rows = table(offblock("predict", model(kind), ...data));
    assert.ok(rows.length >= 50);
    let next = 0;
    for (const row of rows) {
      const [time, ask, values] = question(kiosk.task, row);
      const at = new Date(time);
      while (events[next]?.at <= at) kiosk.push(events[next++]);
      kiosk.push({ event: "tick", at });
      const forecast = ask(kiosk);
      for (const [name, value] of Object.entries(values)) {
        if (forecast[name] !== Math.fround(value)) assert.fail(JSON.stringify({ row, forecast }));
      }
    }
  });
}

const flight = {
  carrier: "DL",
  flight: 2,
  origin: "JFK",
  dest: "LAX",
  scheduled_departure: "2013-12-10T14:00Z",
};
const at = "2013-12-10T13:00Z";

test("an estimate, a late aircraft and an official status each change the answer", async () => {
  const kiosk = await Kiosk.load(bytes("gate"));
  assert.deepEqual([kiosk.task, kiosk.airports], ["gate", ["EWR", "JFK", "LGA"]]);
  assert.equal(kiosk.flight(flight).why, "unknown_flight");
  assert.equal(kiosk.flight({ ...flight, origin: "SEA" }).why, "other_airport");
  assert.throws(() => kiosk.airport("JFK"), /ask for a flight's forecast/);
  kiosk.push({ event: "schedule", at, ...flight });
  const { departure_p50, is_warm, caution, issued_at } = kiosk.flight(flight);
  assert.deepEqual(
    [departure_p50 < 15, is_warm, caution, issued_at],
    [true, false, "old_weather", new Date(at)],
  );

  const inbound = {
    ...flight,
    flight: 1,
    origin: "BOS",
    dest: "JFK",
    scheduled_departure: "2013-12-10T11:00Z",
  };
  kiosk.push({
    event: "schedule",
    at,
    ...inbound,
    scheduled_arrival: "2013-12-10T13:00Z",
    tail: "N1",
  });
  kiosk.push({ event: "off_block", at, ...inbound });
  kiosk.push({ event: "aircraft_change", at, ...flight, tail: "n-1" });
  assert.equal(kiosk.reason(flight), "inbound");
  kiosk.push({ event: "estimate", at, ...flight, estimated_departure: "2013-12-10T14:00-05:00" });
  assert.equal(Math.round(kiosk.flight(flight).departure_p50), 300);
  kiosk.push({ event: "cancellation", at, ...flight });
  assert.deepEqual([kiosk.flight(flight).why, kiosk.reason(flight)], ["cancelled", null]);
  kiosk.clear();
  assert.equal(kiosk.flight(flight).why, "unknown_flight");
});

test("a Temporal instant is the same as its text, and a time without a zone is refused", async (context) => {
  if (!globalThis.Temporal) return context.skip("this Node.js was built without Temporal");
  const kiosk = await Kiosk.load(bytes("gate"));
  const departure = Temporal.Instant.from(flight.scheduled_departure);
  const scheduled_departure = departure.toZonedDateTimeISO("America/New_York");
  kiosk.push({ event: "schedule", at: Temporal.Instant.from(at), ...flight, scheduled_departure });
  assert.deepEqual(kiosk.flight(flight).issued_at, new Date(at));
  const localTime = scheduled_departure.toPlainDateTime();
  assert.throws(() => kiosk.push({ event: "tick", at: localTime }), /at is 2013-12-10T09:00:00/);
});

test("totals warm an airport model at once", async () => {
  const kiosk = await Kiosk.load(bytes("st-lightgbm"));
  const forecast = (value) => {
    for (let hours = 48; hours > 0; hours--) {
      const start = new Date(Date.parse(at) - hours * 60 * MINUTE);
      kiosk.airports.forEach((airport) =>
        kiosk.push({ event: "total", at, airport, start, minutes: 60, value }),
      );
    }
    return kiosk.airport("JFK").next_hour;
  };
  assert.equal(kiosk.airport("JFK").why, "warming_up");
  assert.ok(forecast(0) < forecast(12));
});

test("a malformed event is named, and changes nothing", async () => {
  const kiosk = await Kiosk.load(bytes("gate"));
  kiosk.push({ event: "schedule", at, ...flight });
  const [before, later] = [kiosk.flight(flight), { at: "2013-12-10T13:30Z" }];
  for (const [event, message] of [
    [{ event: "landed" }, /use schedule, off_block/],
    [{ event: "constructor" }, /use schedule, off_block/],
    [{ event: "tick", at: "2013-12-10 13:30" }, /with its zone/],
    [{ event: "tick", at: "2014-02-30T13:30Z" }, /with its zone/],
    [{ event: "tick", at: 1386682200 }, /give a Date/],
    [{ event: "tick", at: new Date(NaN) }, /give a Date/],
    [{ event: "off_block", ...flight, origin: "KJFK" }, /origin is "KJFK"/],
    [{ event: "off_block", ...flight, flight: 65538 }, /flight is 65538/],
    [{ event: "off_block", ...flight, carrier: undefined }, /carrier is undefined/],
    [{ event: "schedule", ...flight, tail: 5 }, /tail is 5/],
    [{ event: "aircraft_change", ...flight }, /tail is undefined/],
    [{ event: "weather", airport: "JFK", wind: 5 }, /no field "wind"/],
    [{ event: "weather", airport: "JFK", wind_kt: "5" }, /wind_kt is "5"/],
    [{ event: "weather", airport: "JFK", phenomena: ["hail"] }, /any of RA/],
    [{ event: "total", airport: "JFK", start: at, minutes: 30, value: 1 }, /60 or 1440/],
  ]) {
    assert.throws(() => kiosk.push({ ...later, ...event }), message);
  }
  assert.deepEqual(kiosk.flight(flight), before);
});

test("a wrong file or wrong rows are refused, and null is a missing value", async () => {
  const file = bytes("gate");
  for (const kind of [Model, Kiosk]) {
    await assert.rejects(kind.load(new Uint8Array()), /not an offblock model/);
    await assert.rejects(kind.load(file.subarray(0, 999)), /truncated/);
    await assert.rejects(kind.load(file.map((byte, at) => byte ^ (at === 999))), /wrong checksum/);
    await assert.rejects(kind.load(new Response("", { status: 404 })), /status 404/);
    await assert.rejects(kind.load("gate.obm"), /the file's bytes/);
  }
  const loaded = await Model.load(Promise.resolve(new Response(file)));
  const row = (value) => Array(loaded.inputs).fill(value);
  assert.deepEqual(loaded.evaluate(row(null)), loaded.evaluate(row(NaN)));
  assert.notDeepEqual(loaded.evaluate(row(null)), loaded.evaluate(row(0)));
  assert.equal(loaded.evaluate([]).length, 0);
  assert.throws(() => loaded.evaluate([1]), /not whole rows/);
  assert.throws(() => loaded.evaluate([row(0)]), /one flat array/);
  assert.throws(() => loaded.evaluate(row(0), new Float32Array(4)), /need 5 values/);
});

test("Chromium loads it without a bundler, and gives the same bits", async (context) => {
  const chromium = await browser();
  context.after(() => chromium.close());
  const page = await folders(chromium, {
    offblock: `${target}/npm/offblock`,
    models: `${root}/models`,
  });
  for (const kind of kinds) {
    const bits = trainingRows(kind);
    const found = await page.evaluate(
      async ({ kind, bits }) => {
        const { Model } = await import("/offblock/index.js");
        const loaded = await Model.load(fetch(`/models/${kind}.obm`));
        return [...loaded.evaluate(new Float32Array(Uint32Array.from(JSON.parse(bits)).buffer))];
      },
      { kind, bits: JSON.stringify(bits) },
    );
    const loaded = await Model.load(bytes(kind));
    assert.deepEqual(
      Float32Array.from(found),
      loaded.evaluate(new Float32Array(Uint32Array.from(bits).buffer)),
    );
  }
});
