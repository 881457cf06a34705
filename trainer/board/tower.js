// The tower view: delayed departures by the hour, the coming departures, and the next five days.
// A chart is there if a model for it is. Every bar has its figure, and forecasts are hatched.

import { NOTICES, day, screen, sized, tag, withoutGate } from "./draw.js";

const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function panel(name, title, ...content) {
  return tag(`section.panel.${name}`, tag("h2", title), ...content);
}

function column(selector, figure, share, label) {
  return tag(selector, tag(".plot", tag("b", figure), sized(tag("i"), { share })), tag("p", label));
}

function hours({ measure, hour, airports: [here, ...neighbours] }) {
  const counts = ({ past, next }) => [...past, next];
  const cell = (name, at) => (at === here.past.length ? `${name}.ahead` : name);
  const most = Math.max(5, ...counts(here));
  const label = (at) => String((hour + 24 - here.past.length + at) % 24).padStart(2, "0");
  return panel(
    "hours",
    `${capital(measure)} by hour, UTC`,
    tag(".line", tag("p"), tag("p.over", "Forecast")),
    tag(
      ".line.chart",
      tag("p.name", here.airport),
      counts(here).map((count, at) =>
        column(cell(".column", at), count ?? "–", Math.max(0, count ?? 0) / most, label(at)),
      ),
    ),
    neighbours.map((neighbour) =>
      tag(
        ".line.neighbour",
        tag("p.name", neighbour.airport),
        counts(neighbour).map((count, at) => tag(cell("p", at), count ?? "–")),
      ),
    ),
  );
}

function days({ measure, on_time_rate, days }) {
  const full = on_time_rate ? 100 : Math.max(1, ...days.map(({ value }) => value));
  const columns = days.map(({ start, value }) =>
    column(
      ".column.ahead",
      `${value}${on_time_rate ? "%" : ""}`,
      Math.max(0, value / full),
      day(start, { weekday: "short" }),
    ),
  );
  return panel("days", `${capital(measure)}, forecast`, tag(".chart", columns));
}

/** For the overdue flights and each coming hour's, how many there are and how many will be late. */
export function coming({ page, rows }) {
  const spans = ["Overdue", "In 0–1 h", "In 1–2 h", "In 2–3 h"].map((label) => ({
    label,
    flights: 0,
    late: 0,
  }));
  for (const { scheduled, departure } of rows.filter((row) => row.departure.kind === "expected")) {
    const hours = Math.floor((scheduled - page.clock) / 60);
    const span = spans[Math.max(0, Math.min(3, hours + 1))];
    span.flights += 1;
    // The sum of the chances is the number to expect; counting late medians would give fewer.
    span.late += departure.late_percent / 100;
  }
  return { page, spans: spans.some(({ flights }) => flights > 0) ? spans : null };
}

function waiting(spans) {
  const most = Math.max(...spans.map(({ flights }) => flights));
  return panel(
    "waiting",
    "Departures expected late",
    tag(
      ".bars",
      spans.flatMap(({ label, flights, late }) => [
        tag("p", label),
        sized(tag(".bar", tag("i.all"), tag("i.part")), {
          all: flights / most,
          part: Math.round(late) / most,
        }),
        tag("p.count", tag("b", Math.round(late)), ` of ${flights}`),
      ]),
    ),
  );
}

/** A chart, or why its model has nothing to say; nothing if there is no model. */
function chart(name, title, { body }, draw) {
  if (body.kind === "no_model") return null;
  const notice = NOTICES[body.kind];
  return notice ? panel(name, title, tag("p.empty", notice(body)[0])) : draw(body);
}

export function drawTower(tower) {
  const pages = [tower.hours, tower.days, tower.coming.page].filter(
    ({ body }) => body.kind !== "no_model",
  );
  const page = {
    ...(pages[0] ?? tower.hours),
    caution: pages.find(({ caution }) => caution)?.caution,
  };
  const zone = pages[0] === tower.hours ? "UTC" : undefined;
  const { spans } = tower.coming;
  if (!spans && !pages.some(({ body }) => body.kind === "tower" || body.kind === "outlook")) {
    return screen(withoutGate(page), { title: "Tower", zone });
  }
  const main = tag(
    "main.tower",
    chart("hours", "By hour", tower.hours, hours),
    spans && waiting(spans),
    chart("days", "Next five days", tower.days, days),
  );
  return screen(page, { title: "Tower", zone, main });
}
