// The second level: events in, forecasts out.

import {
  checkNames,
  date,
  minute,
  nameFlight,
  phenomena,
  readings,
  registration,
  wrong,
} from "./fields.js";
import { code } from "./instance.js";
import { load } from "./module.js";

const NO_TIME = -(2 ** 31);

function aboutFlight(more = () => []) {
  return (instance, event) => {
    nameFlight(instance, event);
    return more(instance, event);
  };
}

/** For each kind of event, what prepares the call and gives its arguments after the time. */
const EVENTS = new Map(
  Object.entries({
    schedule: aboutFlight((instance, { tail, scheduled_arrival: arrival }) => {
      instance.give(registration(tail));
      return [arrival == null ? NO_TIME : minute(arrival, "scheduled_arrival")];
    }),
    off_block: aboutFlight(),
    on_block: aboutFlight(),
    cancellation: aboutFlight(),
    diversion: aboutFlight(),
    aircraft_change: aboutFlight((instance, { tail }) => {
      if (tail === undefined)
        throw wrong("tail", tail, "give the new aircraft, or null if unknown");
      instance.give(registration(tail));
      return [];
    }),
    estimate: aboutFlight((_, event) => [minute(event.estimated_departure, "estimated_departure")]),
    weather: (instance, event) => {
      instance.give(readings(event));
      return [code(event.airport, "airport"), phenomena(event.phenomena ?? [])];
    },
    total: (_, { airport, start, minutes, value }) => {
      if (minutes !== 60 && minutes !== 1440) throw wrong("minutes", minutes, "give 60 or 1440");
      if (!Number.isFinite(value)) throw wrong("value", value, "give a number");
      return [code(airport, "airport"), minute(start, "start"), minutes, value];
    },
    tick: () => [],
  }),
);

export class Kiosk {
  #instance;

  static async load(source) {
    return new Kiosk(await load("kiosk_load", source));
  }

  constructor(instance) {
    this.#instance = instance;
    this.task = instance.about.task;
    this.airports = Object.freeze(instance.about.airports);
    Object.freeze(this);
  }

  push(event) {
    const prepare = EVENTS.get(event?.event);
    if (!prepare) throw wrong("event", event?.event, `use ${[...EVENTS.keys()].join(", ")}`);
    checkNames(event);
    const { exports, handle } = this.#instance;
    const at = minute(event.at ?? new Date(), "at");
    exports[`kiosk_${event.event}`](handle, at, ...prepare(this.#instance, event));
  }

  clear() {
    this.#instance.exports.kiosk_clear(this.#instance.handle);
  }

  flight(flight) {
    const { exports, handle } = this.#instance;
    nameFlight(this.#instance, flight);
    return this.#answer(exports.kiosk_flight(handle), "issued_at");
  }

  airport(airport) {
    const { exports, handle } = this.#instance;
    return this.#answer(exports.kiosk_airport(handle, code(airport, "airport")), "period");
  }

  reason(flight) {
    nameFlight(this.#instance, flight);
    this.#instance.exports.kiosk_reason(this.#instance.handle);
    return this.#instance.said();
  }

  #answer(isForecast, timeField) {
    const instance = this.#instance;
    if (!isForecast) {
      const refusal = instance.said();
      if (refusal.why === null) throw new Error(refusal.message);
      return refusal;
    }
    const { answer_at: start, outputs } = instance.about;
    const words = new DataView(instance.memory.buffer, start);
    const forecast = {
      kind: this.task,
      [timeField]: date(words.getInt32(0, true)),
      is_warm: words.getInt32(4, true) !== 0,
      caution: words.getInt32(8, true) === 0 ? null : instance.said(),
    };
    outputs.forEach((name, at) => (forecast[name] = words.getFloat32(12 + 4 * at, true)));
    return forecast;
  }
}
