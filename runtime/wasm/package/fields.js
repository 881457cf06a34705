// Checks the fields of events and flights, and turns them into what the module takes.
// Their names are those of the live feed and of `offblock ingest`.

import { code, shown } from "./instance.js";

const MINUTE = 60_000;
const INSTANT = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

/** In the order of the runtime's `Weather`. */
const READINGS = [
  "temperature_c",
  "dew_point_c",
  "humidity_pct",
  "wind_from_deg",
  "wind_kt",
  "gust_kt",
  "visibility_m",
  "pressure_hpa",
  "precipitation_mm",
  "ceiling_ft",
];
/** In the order of the bits of the runtime's `Phenomena`. */
const PHENOMENA = ["RA", "FG", "SN", "FZ", "TS"];
const FIELDS = new Set([
  "event",
  "at",
  "carrier",
  "flight",
  "origin",
  "dest",
  "scheduled_departure",
  "scheduled_arrival",
  "estimated_departure",
  "tail",
  "airport",
  "phenomena",
  "start",
  "minutes",
  "value",
  ...READINGS,
]);

const encoder = new TextEncoder();

export function wrong(field, value, remedy) {
  return new TypeError(`${field} is ${shown(value)}: ${remedy}`);
}

/** A misspelt field is an error, not a fact that goes missing. */
export function checkNames(event) {
  for (const name in event) {
    if (!FIELDS.has(name)) throw new TypeError(`events have no field ${shown(name)}`);
  }
}

function milliseconds(value) {
  if (typeof value !== "string") return value?.epochMilliseconds ?? value?.getTime?.();
  const date = INSTANT.exec(value)?.[1];
  // Date.parse would take 30 February for a day in March.
  const isDate = date && (date.slice(8) <= "28" || new Date(date).getUTCDate() === +date.slice(8));
  return isDate ? Date.parse(value) : NaN;
}

/** The minute since 1970 in which an instant lies. */
export function minute(value, field) {
  const minute = Math.floor(milliseconds(value) / MINUTE);
  if (minute > 0 && minute < 2 ** 31) return minute;
  const remedy = "give a Date, a Temporal.Instant, or text with its zone, as 2024-09-07T14:05Z";
  throw wrong(field, value, remedy);
}

export function date(minute) {
  return new Date(minute * MINUTE);
}

/** Tells the module which flight the next call is about. */
export function nameFlight(
  { exports, handle },
  { carrier, flight, origin, dest, scheduled_departure },
) {
  if (!Number.isInteger(flight) || flight < 0 || flight > 65535) {
    throw wrong("flight", flight, "give its number alone, as 410");
  }
  const scheduled = minute(scheduled_departure, "scheduled_departure");
  const [from, to] = [code(origin, "origin"), code(dest, "dest")];
  exports.kiosk_name(handle, scheduled, code(carrier, "carrier"), flight, from, to);
}

export function registration(tail) {
  if (typeof (tail ?? "") === "string") return encoder.encode(tail ?? "");
  throw wrong("tail", tail, 'give the registration, as "N101DA"');
}

export function readings(event) {
  const values = Float32Array.from(READINGS, (name) => {
    const value = event[name] ?? NaN;
    if (Number.isNaN(value) || Number.isFinite(value)) return value;
    throw wrong(name, value, "give a number, or leave it out");
  });
  return new Uint8Array(values.buffer);
}

export function phenomena(list) {
  if (!Array.isArray(list) || !list.every((kind) => PHENOMENA.includes(kind))) {
    throw wrong("phenomena", list, `give an array of any of ${PHENOMENA.join(", ")}`);
  }
  return list.reduce((bits, kind) => bits | (1 << PHENOMENA.indexOf(kind)), 0);
}
