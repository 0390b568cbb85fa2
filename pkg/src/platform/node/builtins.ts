/** Node's own modules, in a form that a server's bundler does not follow. */

export const crypto = process.getBuiltinModule("node:crypto");
export const events = process.getBuiltinModule("node:events");
export const fs = process.getBuiltinModule("node:fs");
export const os = process.getBuiltinModule("node:os");
export const path = process.getBuiltinModule("node:path");
export const threads = process.getBuiltinModule("node:worker_threads");
export const timers = process.getBuiltinModule("node:timers");
export const { fileURLToPath, pathToFileURL } = process.getBuiltinModule("node:url");
