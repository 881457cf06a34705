// The list of departures, a screenful at a time.

import {
  badge,
  clock,
  destination,
  flightName,
  meter,
  screen,
  sized,
  status,
  tag,
  withoutGate,
} from "./draw.js";

const HEADINGS = {
  time: "Time",
  to: "Destination",
  flight: "Flight",
  status: "Status",
  expected: "Expected",
  likely: "Likely",
  risk: "Delay risk",
};
/** The screenfuls that take turns are those with a flight scheduled within this many minutes. */
const AHEAD = 60;
const SECONDS_A_TURN = 12;

/** The airline's own word comes before a range of ours. */
function remark({ departure, estimate }) {
  if (estimate !== null) return tag("b", `Airline ${clock(estimate)}`);
  if (departure.kind === "departed" && departure.at !== null)
    return `Left at ${clock(departure.at)}`;
  const [low, high] = departure.range ?? [];
  return low === high ? null : `${clock(low)}–${clock(high)}`;
}

function row(gate) {
  const { departure } = gate;
  const [said, isForecast] = [status(departure), departure.kind === "expected"];
  return tag(
    `tr.${said.mood}`,
    tag("td.time", clock(gate.scheduled)),
    tag("td.to", destination(gate.dest)),
    tag("td.flight", flightName(gate)),
    tag("td.status", badge(said)),
    tag("td.expected", isForecast ? clock(departure.at) : null),
    tag("td.likely", remark(gate)),
    tag("td.risk", isForecast && [meter(departure.late_percent), `${departure.late_percent}%`]),
  );
}

/** Which rows are up at `now`. `fixed` is the screenful to stay on, from 1. */
export function screenful({ page, rows }, now, fixed) {
  const size = matchMedia("(orientation: portrait)").matches ? 11 : 9;
  const soon = rows.filter((gate) => gate.scheduled - page.clock <= AHEAD).length;
  const count = Math.max(1, Math.ceil(soon / size));
  const at = fixed ? fixed - 1 : Math.floor(now / SECONDS_A_TURN) % count;
  const label = fixed ? `Page ${fixed}` : count > 1 ? `Page ${at + 1} of ${count}` : null;
  return {
    page,
    size,
    label,
    isEmpty: rows.length === 0,
    rows: rows.slice(at * size, (at + 1) * size),
  };
}

export function drawDepartures({ page, size, label, isEmpty, rows }) {
  if (isEmpty) return screen(withoutGate(page), { title: "Departures" });
  const headings = Object.entries(HEADINGS).map(([name, words]) => tag(`th.${name}`, words));
  const body = sized(tag("tbody", rows.map(row)), { rows: size });
  const main = tag("main.departures", tag("table", tag("thead", tag("tr", headings)), body));
  return screen(page, { title: "Departures", main, more: label && tag("p.page", label) });
}
