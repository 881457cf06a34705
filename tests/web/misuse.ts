// What the package's types must refuse. It is compiled, and not run.

import { Kiosk, Model } from "offblock";

const kiosk = await Kiosk.load(fetch("gate.obm"));
const flight = {
  carrier: "B6",
  flight: 1,
  origin: "JFK",
  dest: "IAD",
  scheduled_departure: new Date(),
};

// @ts-expect-error: a path is not a file
await Model.load("gate.obm");
// @ts-expect-error: there is no such event
kiosk.push({ event: "landed", ...flight });
// @ts-expect-error: an estimate needs its time
kiosk.push({ event: "estimate", ...flight });
// @ts-expect-error: there may be no forecast
kiosk.flight(flight).departure_p50;
// @ts-expect-error: a time without a zone is not an instant
kiosk.push({ event: "tick", at: Temporal.Now.plainDateTimeISO() });
kiosk.push({ event: "tick", at: Temporal.Now.instant() });
