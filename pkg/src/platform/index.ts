/** The build puts `node/index.ts` in this file's place for Node. Both are a `Platform`. */

export * from "./browser/index.js";
