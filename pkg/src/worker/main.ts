/** A model's worker. It takes a request and a port for each call. */

import type { Calls, Kind } from "../protocol.js";
import { Call } from "./call.js";
import { type Engine, load } from "./engine.js";
import { reportCrashes } from "./failures.js";
import { listen, transcribe } from "./speech.js";

let engine: Engine;

reportCrashes();

self.onmessage = ({ data: request, ports }: MessageEvent<Calls[Kind]["request"]>) => {
  const port = ports[0] as MessagePort;
  switch (request.type) {
    case "load":
      return Call.serve<"load">(port, async (call) => {
        engine = await load(request, (progress) => call.reply({ type: "progress", progress }));
        call.reply({ type: "done", info: engine.info });
      });
    case "stats":
      return Call.serve<"stats">(port, async (call) =>
        call.reply({ type: "done", stats: engine.stats() }),
      );
    case "transcribe":
      return Call.serve<"transcribe">(port, (call) => transcribe(engine, request, call));
    case "listen":
      return Call.serve<"listen">(port, (call) => listen(engine, request, call));
  }
};
