/** A file: its bytes, a `Blob`, or a `Response`; or a promise of one, such as `fetch()` gives. */
export type Source = Bytes | PromiseLike<Bytes>;
type Bytes = ArrayBufferLike | ArrayBufferView | { arrayBuffer(): Promise<ArrayBuffer> };

/**
 * Compiles `offblock.wasm` from somewhere else than beside this package's code. Call it before
 * the first `load`, and only if your bundler does not carry the file along.
 */
export function init(module: Source): Promise<void>;

/** A model that evaluates feature rows. The garbage collector frees it. */
export class Model {
  private constructor();
  /** Checks an `.obm` file and runs its self-test. It rejects with the cause if either fails. */
  static load(file: Source): Promise<Model>;
  /** Such as `gate`. */
  readonly kind: string;
  /** Values in one input row. */
  readonly inputs: number;
  /** Values in one output row. */
  readonly outputs: number;
  /** The inputs' names, or none if the file has none. */
  readonly inputNames: readonly string[];
  /** The outputs' names, likewise. */
  readonly outputNames: readonly string[];
  /**
   * The outputs for one row, or for rows that lie one after the other. A missing input is `NaN`
   * or `null`. With a `Float32Array` of one row and `into`, nothing is allocated.
   * @throws RangeError if the rows are not whole, or `into` has another length than their outputs.
   */
  evaluate(rows: ArrayLike<number | null>, into?: Float32Array): Float32Array;
}

/**
 * A `Date`, a `Temporal.Instant` or `Temporal.ZonedDateTime`, or ISO 8601 with a zone, such as
 * `2024-09-07T14:05Z`. Seconds are dropped.
 */
export type Instant = Date | { readonly epochMilliseconds: number } | string;

/** What names one flight on one day. Codes are IATA's. */
export interface Flight {
  carrier: string;
  /** Its number alone. */
  flight: number;
  origin: string;
  dest: string;
  scheduled_departure: Instant;
}

/** A weather report. A reading that is missing is left out, or `null`. */
export interface Weather {
  airport: string;
  temperature_c?: number | null;
  dew_point_c?: number | null;
  humidity_pct?: number | null;
  wind_from_deg?: number | null;
  wind_kt?: number | null;
  gust_kt?: number | null;
  visibility_m?: number | null;
  pressure_hpa?: number | null;
  precipitation_mm?: number | null;
  ceiling_ft?: number | null;
  /** Rain, fog, snow or ice or hail, freezing, and thunder. */
  phenomena?: readonly ("RA" | "FG" | "SN" | "FZ" | "TS")[];
}

/** Something that happened `at` an instant, which is now if it is left out. */
export type FeedEvent = { at?: Instant } & (
  | ({ event: "schedule"; scheduled_arrival?: Instant | null; tail?: string | null } & Flight)
  | ({ event: "off_block" | "on_block" | "cancellation" | "diversion" } & Flight)
  | ({ event: "aircraft_change"; tail: string | null } & Flight)
  | ({ event: "estimate"; estimated_departure: Instant } & Flight)
  | ({ event: "weather" } & Weather)
  | { event: "total"; airport: string; start: Instant; minutes: 60 | 1440; value: number }
  | { event: "tick" }
);

/** How far a forecast can be trusted. */
export interface Trust {
  /** Whether the last three hours' events are known. Until then, show no forecast. */
  is_warm: boolean;
  /** Why it deserves less trust than usual. */
  caution: "memory_full" | "old_weather" | "no_better_than_schedule" | null;
}

/** A flight's forecast, under the names of `offblock predict`'s columns. Delays are minutes. */
export type FlightForecast = Trust & { issued_at: Date } & (
    | {
        kind: "gate";
        departure_p10: number;
        departure_p50: number;
        departure_p90: number;
        /** The chance of leaving 15 minutes late or more. */
        late_probability: number;
        arrival_p50: number;
      }
    | { kind: "arrival_delay"; arrival_delay: number }
    | ({ kind: "levels" } & Record<`level_${0 | 1 | 2 | 3 | 4}`, number>)
  );

/** An airport's forecast. `period` starts its first hour, or is 00:00 UTC on its first date. */
export type AirportForecast = Trust & { period: Date } & (
    | { kind: "next_hour"; next_hour: number }
    | ({ kind: "next_days" } & Record<`day_${1 | 2 | 3 | 4 | 5}`, number>)
  );

/** Why there is no forecast. The first four are a flight's official status. */
export interface NoForecast {
  kind: "none";
  why:
    | "departed"
    | "arrived"
    | "cancelled"
    | "diverted"
    | "not_departed"
    | "unknown_flight"
    | "other_airport"
    | "warming_up"
    | "no_totals";
  message: string;
}

/** The group of features that adds most to a delay. */
export type Reason =
  | "inbound"
  | "congestion"
  | "carrier"
  | "destination"
  | "weather"
  | "estimate"
  | "overdue"
  | "pattern";

/** A model with the live state of its airports. The garbage collector frees it. */
export class Kiosk {
  private constructor();
  /** As {@link Model.load}, for a model that offblock trained on flights or totals. */
  static load(file: Source): Promise<Kiosk>;
  /** The `kind` of its forecasts. */
  readonly task: FlightForecast["kind"] | AirportForecast["kind"];
  /** The airports that it forecasts. */
  readonly airports: readonly string[];
  /**
   * Takes in an event, and moves the clock forward to its time. Push a `tick` each minute.
   * @throws TypeError, and changes nothing, if a field is missing, misspelt or malformed.
   */
  push(event: FeedEvent): void;
  /** Forgets every event, and the time. */
  clear(): void;
  /**
   * A flight's forecast at the time of the latest event.
   * @throws Error if the model forecasts airports.
   */
  flight(flight: Flight): FlightForecast | NoForecast;
  /**
   * An airport's forecast for the present hour, or for five days from today.
   * @throws Error if the model forecasts flights.
   */
  airport(airport: string): AirportForecast | NoForecast;
  /** What adds most to a gate forecast, if there is one and anything adds three minutes. */
  reason(flight: Flight): Reason | null;
}

export {};
