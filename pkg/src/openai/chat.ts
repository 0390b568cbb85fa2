/** `chat/completions`. */

import type { Reply, Run, ToolCall } from "../index.js";
import { readChatRequest } from "./chat-request.js";
import { toApiError } from "./failures.js";
import type { Models } from "./models.js";
import type { Incoming } from "./request.js";
import { json, newId, now } from "./responses.js";
import { eventStream } from "./streams.js";

export async function chatCompletion(request: Incoming, models: Models): Promise<Response> {
  const { model, messages, options, n, stream, includeUsage } = readChatRequest(
    await request.json(),
  );
  const chat = await models.get("chat");
  const { seed } = options;
  // One reply that fails ends the others.
  const failed = new AbortController();
  const signal = AbortSignal.any([request.signal, failed.signal]);
  const runs = Array.from({ length: n }, (_, index) =>
    chat.generate(messages, {
      ...options,
      seed: seed === undefined ? undefined : seed + index,
      signal,
    }),
  );
  Promise.all(runs).catch((error: unknown) => failed.abort(error));
  const head = { id: newId("chatcmpl-"), created: now(), model };
  try {
    if (stream) return await eventStream(request, chunks(head, runs, includeUsage));
    const replies = await Promise.all(runs);
    const choices = replies.map((reply, index) => ({
      index,
      message: messageOf(reply),
      logprobs: null,
      finish_reason: finishReasonOf(reply),
    }));
    return json({ ...head, object: "chat.completion", choices, usage: usageOf(replies) });
  } catch (error) {
    throw toApiError(error, "messages");
  }
}

/** The replies are made together, and sent one after another. */
async function* chunks(
  head: object,
  runs: Run<string, Reply>[],
  includeUsage: boolean,
): AsyncGenerator<object> {
  const base = { ...head, object: "chat.completion.chunk", ...(includeUsage && { usage: null }) };
  for (const [index, run] of runs.entries()) {
    const chunk = (delta: object, finish_reason: string | null = null): object => ({
      ...base,
      choices: [{ index, delta, logprobs: null, finish_reason }],
    });
    const opening = (content: "" | null): object =>
      chunk({ role: "assistant", content, refusal: null });
    let hasBegun = false;
    for await (const content of run) {
      if (!hasBegun) yield opening("");
      hasBegun = true;
      yield chunk({ content });
    }
    const reply = await run;
    if (!hasBegun) yield opening(reply.toolCalls.length > 0 ? null : "");
    for (const [index, call] of reply.toolCalls.entries()) {
      yield chunk({ tool_calls: [{ index, ...callOf(call) }] });
    }
    yield chunk({}, finishReasonOf(reply));
  }
  if (includeUsage) yield { ...base, choices: [], usage: usageOf(await Promise.all(runs)) };
}

function messageOf({ text, toolCalls }: Reply): object {
  const message = { role: "assistant", content: text, refusal: null, annotations: [] };
  if (toolCalls.length === 0) return message;
  return { ...message, content: text || null, tool_calls: toolCalls.map(callOf) };
}

/** The id stays as it is, since some chat templates take no other form. */
function callOf({ id, name, arguments: args }: ToolCall): object {
  return { id, type: "function", function: { name, arguments: JSON.stringify(args) } };
}

function finishReasonOf({ toolCalls, finishReason }: Reply): string {
  return toolCalls.length > 0 ? "tool_calls" : finishReason;
}

/** The prompt counts once. */
function usageOf(replies: Reply[]): object {
  const { promptTokens, cachedTokens } = (replies[0] as Reply).usage;
  const completionTokens = replies.reduce((sum, { usage }) => sum + usage.completionTokens, 0);
  return {
    prompt_tokens: promptTokens,
    completion_tokens: completionTokens,
    total_tokens: promptTokens + completionTokens,
    prompt_tokens_details: { cached_tokens: cachedTokens },
  };
}
