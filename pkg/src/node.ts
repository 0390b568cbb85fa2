/** The entry in Node, Bun and Deno. As `sotto/node`, its types show what only they have. */

export * from "./index.js";
export { type ConvertedModel, type ConvertOptions, convertModel } from "./loading/convert-model.js";
