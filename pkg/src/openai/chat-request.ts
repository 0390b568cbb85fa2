/** Turns the body of `chat/completions` into the arguments of `generate`. */

import type { GenerateOptions, Message, ToolCall, Tools } from "../index.js";
import * as is from "../options.js";
import { invalid, unsupported } from "./failures.js";
import { idOf } from "./models.js";
import { flag, listOf, object, Params, text } from "./params.js";

const MOST_CHOICES = 128;
const ROLE = is.oneOf("system", "developer", "user", "assistant", "tool");
const TOOL_NAME = is.checked<string>(
  "1 to 64 letters, digits, _ or -",
  (name) => typeof name === "string" && /^\w[\w-]{0,63}$/.test(name),
);
/** Left unsaid, a reply has only the properties that its schema names. */
const ANY_OBJECT = { type: "object", additionalProperties: true };

export interface ChatRequest {
  model: string;
  messages: Message[];
  options: GenerateOptions;
  /** How many replies. */
  n: number;
  stream: boolean;
  includeUsage: boolean;
}

export function readChatRequest(params: Params): ChatRequest {
  refuseUnsupported(params);
  const messages = params.children("messages").map(readMessage);
  if (messages.length === 0) {
    params.required("messages", listOf(object));
    throw invalid("messages", "a list of at least one message");
  }
  const count = is.number(1, Infinity, true);
  const older = params.optional("max_tokens", count);
  const streamOptions = new Params(params.raw("stream_options") ?? {}, "stream_options");
  const { jsonSchema, instruction } = readFormat(params);
  const request: ChatRequest = {
    model: params.optional("model", text) ?? idOf("chat"),
    messages: instruction ? withInstruction(messages, instruction) : messages,
    options: {
      ...readTools(params),
      jsonSchema,
      maxTokens: params.optional("max_completion_tokens", count) ?? older,
      temperature: params.optional("temperature", is.number(0, 2)),
      topP: params.optional("top_p", is.number(0, 1)),
      seed: params.optional("seed", is.number(-(2 ** 63), 2 ** 63, true)),
      stop: params.optional("stop", listOf(text)),
      // Those of llama.cpp and vLLM.
      topK: params.optional("top_k", is.number(0, Infinity, true)),
      minP: params.optional("min_p", is.number(0, 1)),
      repetitionPenalty: params.optional("repetition_penalty", is.number(0.01, 100)),
    },
    n: params.optional("n", is.number(1, MOST_CHOICES, true)) ?? 1,
    stream: params.optional("stream", flag) ?? false,
    includeUsage: streamOptions.optional("include_usage", flag) ?? false,
  };
  params.refuseUnread();
  return request;
}

function refuseUnsupported(params: Params): void {
  params.ignore("user", "safety_identifier", "metadata", "store", "service_tier", "prediction");
  params.ignore("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention");
  // It allows several calls at once, and asks for none.
  params.ignore("parallel_tool_calls");
  for (const name of ["frequency_penalty", "presence_penalty"]) {
    params.refuse(name, "use `repetition_penalty`, which is 1 for none.", 0);
  }
  for (const name of ["logprobs", "top_logprobs"]) {
    params.refuse(name, "the probabilities of tokens are not reported.", false, 0);
  }
  for (const name of ["functions", "function_call"]) {
    params.refuse(name, "use `tools` and `tool_choice`.");
  }
  for (const name of ["modalities", "audio"]) {
    params.refuse(name, "a reply is text. Use audio/speech to hear it.", ["text"]);
  }
  params.refuse("logit_bias", "its token ids are those of OpenAI's models.", {});
  params.refuse("reasoning_effort", 'the model answers at once, as with "none".', "none");
  params.refuse("verbosity", "ask for a length in the prompt.", "medium");
  params.refuse("web_search_options", "nothing is fetched from the network.");
  params.refuse("moderation", "there is no moderation model.");
}

/** A reply is often sent back whole, so fields that say nothing to a model are passed over. */
function readMessage(message: Params): Message {
  const role = message.required("role", ROLE);
  if (role === "tool") {
    const toolCallId = message.required("tool_call_id", text);
    return { role, content: readContent(message), toolCallId };
  }
  message.refuse("name", "the model is not told who speaks. Put the name in `content`.", "");
  if (role !== "assistant") {
    return { role: role === "developer" ? "system" : role, content: readContent(message) };
  }
  message.refuse("function_call", "use `tool_calls`.");
  message.refuse("audio", "the model reads only text.");
  const toolCalls = message.children("tool_calls").map(readCall);
  const instead = message.optional("refusal", text) ?? (toolCalls.length > 0 ? "" : undefined);
  return { role, content: readContent(message, instead), toolCalls };
}

function readContent(message: Params, instead?: string): string {
  if (!Array.isArray(message.raw("content"))) {
    const check = { ...text, expected: "a string, or a list of text parts" };
    if (instead === undefined) return message.required("content", check);
    return message.optional("content", check) ?? instead;
  }
  const parts = message.children("content").map((part) => {
    const type = part.required("type", text);
    if (type === "text" || type === "refusal") return part.required(type, text);
    throw unsupported(part.nameOf(type), "the model reads only text.");
  });
  return parts.join("\n");
}

function readCall(call: Params): ToolCall {
  const called = functionOf(call);
  const [id, name] = [call.required("id", text), called.required("name", text)];
  const args = called.required<object>("arguments", {
    expected: "the JSON text of an object",
    read(value) {
      try {
        return object.read(JSON.parse((value as string).trim() || "{}"));
      } catch {
        return undefined;
      }
    },
  });
  return { id, name, arguments: args };
}

/** Of a tool, a call or a choice. */
function functionOf(params: Params): Params {
  params.refuse("type", "only tools of the type `function` can be called.", "function");
  return params.child("function");
}

function readTools(params: Params): Pick<GenerateOptions, "tools" | "toolChoice"> {
  const all = new Map<string, Tools[string]>();
  for (const tool of params.children("tools").map(functionOf)) {
    const name = tool.required("name", TOOL_NAME);
    if (all.has(name)) throw invalid(tool.nameOf("name"), "unique");
    const description = tool.optional("description", text) ?? "";
    all.set(name, { description, parameters: tool.optional("parameters", object) });
  }
  if (!object.read(params.raw("tool_choice"))) {
    const toolChoice = params.optional("tool_choice", is.oneOf("auto", "required", "none"));
    return { tools: Object.fromEntries(all), toolChoice };
  }
  const choice = params.child("tool_choice");
  const allowed = choice.raw("type") === "allowed_tools" && choice.child("allowed_tools");
  const chosen = (allowed ? allowed.children("tools") : [choice]).map(functionOf).map((named) => {
    const name = named.required("name", text);
    const tool = all.get(name);
    if (!tool) throw invalid(named.nameOf("name"), `the name of one of \`tools\`, not "${name}"`);
    return [name, tool];
  });
  return {
    tools: Object.fromEntries(chosen),
    toolChoice: allowed ? allowed.required("mode", is.oneOf("auto", "required")) : "required",
  };
}

/** OpenAI's models read the schema, so prompts written for them leave its fields unexplained. */
function readFormat(params: Params): { jsonSchema?: object; instruction?: string } {
  if (params.raw("response_format") === undefined) return {};
  const format = params.child("response_format");
  const type = format.required("type", is.oneOf("text", "json_object", "json_schema"));
  if (type === "text") return {};
  if (type === "json_object") return { jsonSchema: ANY_OBJECT };
  const given = format.child("json_schema");
  const jsonSchema = given.optional("schema", object) ?? ANY_OBJECT;
  const shown = JSON.stringify({ ...jsonSchema, $schema: undefined });
  const lines = [
    given.optional("description", text),
    `Reply in JSON that follows this schema: ${shown}`,
  ];
  return { jsonSchema, instruction: lines.filter(Boolean).join("\n") };
}

/** Some chat templates take only one system message. */
function withInstruction(messages: Message[], instruction: string): Message[] {
  const [first, ...rest] = messages;
  return first?.role === "system"
    ? [{ ...first, content: `${first.content}\n\n${instruction}` }, ...rest]
    : [{ role: "system", content: instruction }, ...messages];
}
