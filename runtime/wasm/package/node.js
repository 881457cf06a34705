// offblock for Node.js, whose fetch() cannot read the module from a file.

import { readFile } from "node:fs/promises";
import { setModuleReader } from "./module.js";

setModuleReader(readFile);

export * from "./index.js";
