// The gate view: one flight, its official status or its forecast, and why.

import {
  ADVISORY,
  badge,
  clock,
  destination,
  duration,
  flightName,
  meter,
  screen,
  sized,
  status,
  tag,
} from "./draw.js";

const REASONS = {
  inbound: "Late inbound aircraft",
  congestion: "Delays across this airport",
  carrier: "The airline is running late",
  destination: "Conditions at the destination",
  weather: "Weather at this airport",
  estimate: "The airline expects a delay",
  overdue: "Still at the gate past its time",
  pattern: "Often late at this time",
};

const AIRCRAFT = {
  unknown: () => "No inbound flight is known",
  here: ({ at }) => `Arrived here at ${clock(at)}`,
  on_its_way: ({ airport, at }) => `En route from ${airport}, due ${clock(at)}`,
  waiting: ({ airport }) => `Has not yet left ${airport}`,
  away: ({ airport, at }) =>
    at === null ? `Flies to ${airport} first` : `Left for ${airport} at ${clock(at)}`,
  diverted: () => "Diverted on its last flight",
};

const INSTEAD = {
  departed: ({ at }) => (at === null ? "It has left the gate" : `Left the gate at ${clock(at)}`),
  cancelled: () => "Please see your airline",
  diverted: () => "Please see your airline",
  warming_up: () => "No forecast yet",
  too_early: ({ from }) => `Forecast from ${clock(from)}`,
  not_forecast: () => "No departure model is loaded",
};

const labelled = (selector, label, ...content) =>
  tag(`section.${selector}`, tag("h3", label), ...content);

/** The likely range as a band, on a line that starts at the scheduled time. */
function timeline(scheduled, { at, range: [low, high] }) {
  // On the night that the clocks go back, a later time may read as an earlier one.
  const [first, last] = [Math.min(scheduled, low, at, high), Math.max(scheduled, low, at, high)];
  const place = (time) => (time - first) / Math.max(last - first, 30);
  return sized(tag(".timeline", tag("i.band"), tag("i.mark")), {
    low: place(low),
    high: place(high),
    at: place(at),
  });
}

function forecast({ scheduled, departure }, said) {
  const {
    at,
    range: [low, high],
    late_percent,
  } = departure;
  return [
    labelled("expected", "Expected", badge(said), tag("time", clock(at))),
    low !== high &&
      labelled(
        "likely",
        "Likely",
        tag("p", `${clock(low)} – ${clock(high)}`),
        timeline(scheduled, departure),
      ),
    labelled("risk", "Chance of delay", tag("p", `${late_percent}%`), meter(late_percent)),
  ];
}

function arrival({ arrival_delay: delay, arrival_level: level }) {
  if (delay === null) return level && `Likely ${level}`;
  return delay <= 0 ? "Expected on time" : `About ${duration(delay)} late`;
}

function details(gate) {
  const lines = Object.entries({
    Reason: REASONS[gate.departure.reason],
    Aircraft: gate.aircraft && AIRCRAFT[gate.aircraft.kind](gate.aircraft),
    Arrival: arrival(gate),
  });
  return tag(
    "dl",
    lines.flatMap(([label, words]) => (words ? [tag("dt", label), tag("dd", words)] : [])),
  );
}

function source(gate, said) {
  if (gate.departure.kind === "expected") return ADVISORY;
  if (arrival(gate)) return "The arrival forecast is advisory";
  return said.isOfficial ? "Official status" : "Published schedule";
}

export function drawGate(page) {
  const { gate } = page.body;
  if (!gate) return screen(page, { title: "Gate" });
  const { departure } = gate;
  const said = status(departure);
  const main = tag(
    "main.gate",
    tag("h2", destination(gate.dest)),
    tag(
      ".times",
      labelled("scheduled", "Scheduled", tag("time", clock(gate.scheduled))),
      gate.estimate !== null &&
        labelled("estimate", "Airline says", tag("time", clock(gate.estimate))),
    ),
    departure.kind === "expected"
      ? tag(`.forecast.${said.mood}`, forecast(gate, said))
      : tag(`.instead.${said.mood}`, badge(said), tag("p", INSTEAD[departure.kind](departure))),
    details(gate),
  );
  return screen(page, { title: flightName(gate), main, source: source(gate, said) });
}
