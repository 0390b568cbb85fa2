/** The worker's side of `generate`. */

import type { ChatModel } from "../../../wasm/cpu/cpu.js";
import type { Reply } from "../../chat/types.js";
import type { Calls } from "../../protocol.js";
import type { Call } from "../call.js";
import type { ChatEngine } from "./engine.js";

export async function generate(
  engine: ChatEngine,
  { input, settings, schema }: Calls["generate"]["request"],
  call: Call<"generate">,
): Promise<void> {
  const { prompts, grammars, scheduler, tally } = engine;
  const prompt = prompts.encode(input);
  engine.model.admit(prompt);
  const usage = { promptTokens: prompt.length, cachedTokens: 0, completionTokens: 0 };
  const timings = { prefillMs: 0, decodeMs: 0 };
  const tell = (text: string): void => call.reply({ type: "part", text, usage, timings });
  tell("");
  const guard = schema === undefined ? undefined : await grammars.constrain(schema);

  const [timing, queued] = [tally.begin(), performance.now()];
  let finishReason = "cancelled";
  async function step(): Promise<void> {
    await scheduler.yield();
    timing.queueMs = performance.now() - queued;
    if (!call.cancelled.aborted) await engine.use(reply);
  }
  async function reply(model: ChatModel): Promise<void> {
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
    finishReason = await model.generate(prompt, settings, guard, listener, {
      turn: () => scheduler.turn("live"),
      get cancelled() {
        return call.cancelled.aborted;
      },
    });
    timing.computeMs = performance.now() - start;
  }
  await scheduler.run("live", step).finally(() => guard?.close());
  call.reply({ type: "done", finishReason: finishReason as Reply["finishReason"] });
}
