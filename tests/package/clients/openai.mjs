// What an app does with OpenAI's client and the AI SDK. It runs in a page and in Node.

import { createOpenAI } from "@ai-sdk/openai";
import { generateText, Output, streamText, transcribe } from "ai";
import OpenAI from "openai";
import { loadChat, loadEmbedder, loadTranscriber, loadVoice } from "sotto";
import { createFetch } from "sotto/openai";
import { z } from "zod";

export const QUESTION = [{ role: "user", content: "What is the capital of France?" }];
export const WEATHER = {
  name: "get_weather",
  description: "Get the current weather for a city",
  parameters: {
    type: "object",
    properties: { city: { enum: ["Oslo", "Rome"] } },
    required: ["city"],
  },
};

const once = (load) => {
  let loading;
  return () => {
    loading ??= load();
    return loading;
  };
};

export function connect(hub) {
  const options = { hub, device: "cpu" };
  const models = {
    transcriber: once(() => loadTranscriber(undefined, options)),
    chat: once(() => loadChat("HuggingFaceTB/SmolLM2-135M-Instruct", options)),
    embedder: once(() => loadEmbedder(undefined, options)),
    voice: once(() => loadVoice(undefined, options)),
  };
  const fetch = createFetch(models);
  const client = new OpenAI({ apiKey: "none", fetch, dangerouslyAllowBrowser: true });
  return { models, fetch, client, createFetch };
}

export async function useClients({ client, fetch }, audio) {
  const file = new File([audio], "speech.ogg");
  const { text } = await client.audio.transcriptions.create({ model: "whisper-1", file });

  const ask = { model: "gpt-4o", messages: QUESTION, max_tokens: 7, temperature: 0 };
  const parts = [];
  for await (const chunk of await client.chat.completions.create({ ...ask, stream: true })) {
    parts.push(chunk.choices[0].delta.content ?? "");
  }

  const calls = [];
  const forecast = (args) => {
    calls.push(args);
    return "It is 17 degrees in Oslo.";
  };
  const weather = {
    model: "gpt-4o",
    tools: [{ type: "function", function: { ...WEATHER, parse: JSON.parse, function: forecast } }],
  };
  // The smallest model seldom calls a tool unless it must.
  const runner = client.chat.completions.runTools({
    ...weather,
    messages: [{ role: "user", content: "What's the weather in Oslo?" }],
    tool_choice: { type: "function", function: { name: WEATHER.name } },
  });
  await runner.done();
  const { messages } = runner;
  const { choices } = await client.chat.completions.create({
    ...weather,
    messages,
    max_tokens: 20,
  });
  const told = choices[0].message.content;

  const { data } = await client.embeddings.create({ model: "text-embedding-3-small", input: text });

  const provider = createOpenAI({ apiKey: "none", fetch });
  const sdk = { model: provider.chat("gpt-4o"), messages: QUESTION, temperature: 0 };
  let streamed = "";
  for await (const part of streamText({ ...sdk, maxOutputTokens: 7 }).textStream) streamed += part;
  const schema = z.object({ capital: z.enum(["Paris", "Rome"]) });
  const { output } = await generateText({ ...sdk, output: Output.object({ schema }) });
  const heard = await transcribe({ model: provider.transcription("whisper-1"), audio });

  return {
    text,
    parts,
    calls,
    told,
    vector: data[0].embedding,
    streamed,
    output,
    heard: heard.text,
  };
}
