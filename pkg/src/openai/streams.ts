/** Responses whose bodies are sent as they are made. */

import { errorBody } from "./failures.js";
import type { Incoming } from "./request.js";

/** It waits for the first part, so that a request which is refused gets its status. */
export async function streamed(
  request: Incoming,
  type: string,
  parts: AsyncGenerator<Uint8Array>,
): Promise<Response> {
  let first: IteratorResult<Uint8Array> | undefined = await parts.next();
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { done, value } = first ?? (await parts.next());
      first = undefined;
      request.signal.throwIfAborted();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: (reason) => request.cancel(reason),
  });
  return new Response(body, { headers: { "content-type": type } });
}

/** Server-sent events. A failure after the first is an event too. */
export function eventStream(request: Incoming, events: AsyncGenerator<object>): Promise<Response> {
  const encoder = new TextEncoder();
  const line = (data: string): Uint8Array => encoder.encode(`data: ${data}\n\n`);
  async function* lines(): AsyncGenerator<Uint8Array> {
    let hasBegun = false;
    try {
      for await (const event of events) {
        hasBegun = true;
        yield line(JSON.stringify(event));
      }
      yield line("[DONE]");
    } catch (error) {
      if (!hasBegun) throw error;
      yield line(JSON.stringify(errorBody(error)));
    }
  }
  return streamed(request, "text/event-stream; charset=utf-8", lines());
}
