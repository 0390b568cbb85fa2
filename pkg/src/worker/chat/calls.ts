/** The worker's side of `generate`. */

import type { Host, Model } from "../../../wasm/cpu/cpu.js";
import type { Reply } from "../../chat/types.js";
import type { Calls } from "../../protocol.js";
import type { Call } from "../call.js";
import type { Engine } from "../engine.js";
import type { Ticket } from "../scheduler.js";
import type { Grammars } from "./grammars.js";
import type { Prompts } from "./prompts.js";

export async function generate(
  engine: Engine,
  { prompts, grammars }: { prompts: Prompts; grammars: Grammars },
  { input, settings, schema }: Calls["generate"]["request"],
  call: Call<"generate">,
  ticket: Ticket,
): Promise<void> {
  prompts.refuseIfFarTooLong(input);
  const prompt = prompts.encode(input);
  engine.model.checkPrompt(prompt);
  const usage = { promptTokens: prompt.length, cachedTokens: 0, completionTokens: 0 };
  const timings = { prefillMs: 0, decodeMs: 0 };
  const tell = (text: string): void => call.reply({ type: "part", text, usage, timings });
  tell("");
  const guard = schema === undefined ? undefined : await grammars.constrain(schema);

  let finishReason = "cancelled";
  async function reply(model: Model, host: Host): Promise<void> {
    const start = performance.now();
    const listener = {
      cached(tokens: number): void {
        usage.cachedTokens = tokens;
      },
      read(): void {
        timings.prefillMs = performance.now() - start;
      },
      said(text: string, tokens: number): void {
        usage.completionTokens += tokens;
        timings.decodeMs = performance.now() - start - timings.prefillMs;
        tell(text);
      },
    };
    finishReason = await model.generate(prompt, settings, guard, listener, host);
  }
  await engine.scheduler
    .run(ticket, (host) => engine.use((model) => reply(model, host)))
    .finally(() => guard?.close());
  call.reply({ type: "done", finishReason: finishReason as Reply["finishReason"] });
}
