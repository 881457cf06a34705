// What the views share: elements, words for the module's values, and the bands above and below.
// Text only ever becomes a text node. Whether to show a forecast is the module's decision.

export const cities = new Map();

export const ADVISORY = "Forecasts are advisory, not official";

/** An element such as `p.wide.late`. Children that are null or false are left out. */
export function tag(selector, ...children) {
  const [name, ...classes] = selector.split(".");
  const element = document.createElement(name || "div");
  if (classes.length > 0) element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

/** Sets the numbers by which the style sheet sizes an element. */
export function sized(element, sizes) {
  for (const [name, size] of Object.entries(sizes)) element.style.setProperty(`--${name}`, size);
  return element;
}

/** A wall clock's minutes since 1970, as a date whose UTC fields are that clock's. */
const wall = (time) => new Date(time * 60_000);

export const clock = (time) => wall(time).toISOString().slice(-13, -8);

export const day = (time, parts) =>
  wall(time).toLocaleDateString("en-GB", { timeZone: "UTC", ...parts });

/** An airport's city, which is set smaller if it is long, and its code. */
export function destination(airport) {
  const name = cities.get(airport) ?? airport;
  const city = sized(tag("span.city", name), { letters: name.length });
  return [city, cities.has(airport) && tag("small", airport)];
}

export const flightName = ({ carrier, number }) => (number ? `${carrier} ${number}` : carrier);

export function duration(minutes) {
  const rest = String(minutes % 60).padStart(2, "0");
  return minutes < 100 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${rest}`;
}

/** A departure's mood, which has a colour and a shape, and its words. */
export function status(departure) {
  switch (departure.kind) {
    case "expected": {
      const { delay, is_late } = departure;
      const mood = delay >= 60 ? "very-late" : is_late ? "late" : "fine";
      return { mood, words: delay === 0 ? "On time" : `+${duration(delay)}` };
    }
    case "departed":
      return { mood: "gone", words: "Departed", isOfficial: true };
    case "cancelled":
      return { mood: "off", words: "Cancelled", isOfficial: true };
    case "diverted":
      return { mood: "off", words: "Diverted", isOfficial: true };
    case "warming_up":
      return { mood: "plain", words: "Warming up" };
    default:
      return { mood: "plain", words: "Scheduled" };
  }
}

export function badge({ mood, words, isOfficial }) {
  return tag(`span.badge.${mood}${isOfficial ? ".official" : ""}`, tag("i"), words);
}

export function meter(percent) {
  return sized(tag(".meter", tag("i")), { share: percent / 100 });
}

const CAUTIONS = {
  memory_full: "Flights are missing",
  old_weather: "No recent weather",
  no_better_than_schedule: "Schedule is as good",
};

/** The title and the detail of each page that has no screen. */
export const NOTICES = {
  no_model: () => ["No model", "None is loaded for this view and airport"],
  no_clock: () => ["Clock not set", "Waiting for the flight feed"],
  silent: ({ since }) => [
    "No live data",
    `The feed ${since === null ? "has stopped" : `stopped at ${clock(since)}`}`,
  ],
  no_totals: () => ["No live data", "The totals have stopped"],
  warming_up: () => ["Warming up", "Gathering recent flights"],
  no_flight: () => ["No flight", "No departure is listed here"],
};

/** The notice for a view that has nothing to show, and whose page may be the next departure's. */
export function withoutGate(page) {
  if (!page.body.gate) return page;
  const isWarm = page.body.gate.departure.kind !== "warming_up";
  return { ...page, body: { kind: isWarm ? "no_flight" : "warming_up" } };
}

/** A whole screen. Without `main`, it is the page's notice. */
export function screen(page, { title, zone, main, source = ADVISORY, more }) {
  const date = { weekday: "short", day: "numeric", month: "short" };
  const icon = Object.assign(tag("img"), { src: "icon.svg", alt: "" });
  const header = tag(
    "header",
    icon,
    tag("h1", title),
    tag(
      "p.place",
      page.airport && tag("b", page.airport),
      " ",
      tag("span.city", cities.get(page.airport)),
    ),
    page.clock !== null && [
      zone ? tag("p", zone) : tag("p.date", day(page.clock, date)),
      tag("time", clock(page.clock)),
    ],
  );
  if (!main) {
    const [heading, detail] = NOTICES[page.body.kind](page.body);
    return [
      header,
      notice(heading, detail),
      tag("footer", tag("p", "Please see the airport’s own boards")),
    ];
  }
  const caution = page.caution && badge({ mood: "late", words: CAUTIONS[page.caution] });
  return [header, main, tag("footer", tag("p", source), caution, more)];
}

export function notice(heading, detail) {
  return tag("main.notice", tag("h2", heading), tag("p", detail));
}
