// offblock for browsers and workers. index.d.ts documents it.

export { Kiosk } from "./kiosk.js";
export { Model } from "./model.js";
export { init } from "./module.js";
