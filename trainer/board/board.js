// The departures board. It passes the feed to the WebAssembly module, which keeps the airport's
// state, runs the models and decides what may be said; each second it draws what that is.

import { drawDepartures, screenful } from "./departures.js";
import { cities, notice } from "./draw.js";
import { file, listen } from "./feed.js";
import { drawGate } from "./gate.js";
import { Instance, code, shown } from "./instance.js";
import { coming, drawTower } from "./tower.js";

/** Unlike `performance.now()`, this goes on while the computer sleeps. */
const now = () => Math.floor(Date.now() / 1000);

/** Each view: what it asks of the module, and what draws the answer. */
const VIEWS = new Map(
  Object.entries({
    departures: [(ask, { page }) => screenful(ask("departures"), now(), page), drawDepartures],
    gate: [
      (ask, { flight }) => ask("gate", flight ? code(flight.carrier) : 0, flight?.number),
      drawGate,
    ],
    tower: [(ask) => ({ ...ask("tower"), coming: coming(ask("departures")) }), drawTower],
  }),
);

/** What the page's address asks for. What it leaves out follows the feed. */
function wishes() {
  const patterns = new Map(
    Object.entries({
      view: [
        /^(departures|gate|tower)$/i,
        "departures, gate or tower",
        ([view]) => view.toLowerCase(),
      ],
      airport: [/^[a-z0-9]{3}$/i, "an IATA code, such as JFK", ([airport]) => airport],
      flight: [
        /^([a-z]{3}|[a-z0-9]{2}) ?(\d{1,4})$/i,
        "a flight, such as DL410",
        ([, carrier, number]) => ({ carrier, number: +number }),
      ],
      page: [/^[1-9]\d?$/, "a number from 1", ([page]) => +page],
    }),
  );
  const given = [...new URLSearchParams(location.search)].filter(([name]) => patterns.has(name));
  return Object.fromEntries(
    given.map(([name, text]) => {
      const [pattern, remedy, read] = patterns.get(name);
      const match = pattern.exec(text);
      if (!match) throw new Error(`In the address, ${name} is ${shown(text)}: give ${remedy}`);
      return [name, read(match)];
    }),
  );
}

/** The view for an address that names none. */
function usualView(wished, told) {
  if (wished.flight) return "gate";
  if (wished.page || !told) return "departures";
  if (told.screen !== "gate") return "tower";
  return told.flight ? "gate" : "departures";
}

const rest = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

async function run() {
  const wished = wishes();
  const [wasm, models, names] = await Promise.all(
    ["offblock.wasm", "models.obp", "cities.json"].map(file),
  );
  for (const [airport, city] of JSON.parse(new TextDecoder().decode(names)))
    cities.set(airport, city);
  const display = await Instance.load(await WebAssembly.compile(wasm), "board_load", models);
  const call = (name, ...values) => display.exports[`board_${name}`](display.handle, ...values);

  listen((bytes) => {
    display.give(bytes);
    if (!call("hear", now())) throw new Error("the feed cannot be decoded");
  });
  let [drawn, told] = ["", null];
  for (;;) {
    call("told");
    told = display.said() ?? told;
    const choice = { view: usualView(wished, told), ...told, ...wished };
    const [read, draw] = VIEWS.get(choice.view);
    const said = read((name, ...values) => {
      call(name, now(), choice.airport ? code(choice.airport) : 0, ...values);
      return display.said();
    }, choice);
    const text = JSON.stringify(said);
    if (text !== drawn) document.body.replaceChildren(...draw(said));
    drawn = text;
    await rest(told ? 1000 : 100);
  }
}

document.addEventListener("dblclick", () => document.documentElement.requestFullscreen());
// A page that has stopped must not leave its last forecasts up.
run().catch((error) => {
  console.error(error);
  document.body.replaceChildren(notice("Out of service", error.message));
  setInterval(
    () =>
      fetch("./").then(
        (response) => response.ok && location.reload(),
        () => {},
      ),
    60_000,
  );
});
