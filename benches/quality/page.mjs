// The part of the quality benchmark that runs in the page.

import { SPELLINGS, takeOrder } from "/kiosk/order.js";
import { loadChat, loadEmbedder, loadTranscriber } from "/sotto/index.js";
import { CHOOSING } from "./choosing.mjs";
import { answerFromNotes, NOTES } from "./notes.mjs";
import { TOOL_USE } from "./tools.mjs";

/** @typedef {import("../../pkg/src/index.js").Chat} Chat */
/** @typedef {{ asked: string, got: unknown, isRight: boolean }} Outcome */

const MAX_TOKENS = 48;

/** @type {(content: string) => object} */
const user = (content) => ({ role: "user", content });

/** @type {(model: string, options: object) => Promise<Record<string, Outcome[]>>} */
export async function quality(model, options) {
  const chat = await loadChat(model, { ...options, contextLength: 1024 });
  const embedder = await loadEmbedder(undefined, { ...options, dtype: "q8" });
  const answers = [];
  for (const notes of NOTES) answers.push(...(await answerFromNotes(chat, embedder, notes)));
  return {
    "Answers from notes": answers,
    ...(await choosing(chat)),
    ...(await toolUse(chat)),
  };
}

/** @type {(chat: Chat) => Promise<Record<string, Outcome[]>>} */
async function choosing(chat) {
  const [facts, labels, shown] = [[], [], []];
  for (const { prompt, choices, right, examples } of CHOOSING) {
    async function choose(history) {
      const { text } = await chat.generate([...history, user(prompt)], { choices });
      return { asked: prompt, got: text, isRight: text === right };
    }
    (examples ? labels : facts).push(await choose([]));
    const history = examples?.flatMap((it) => [
      user(it.prompt),
      { role: "assistant", content: it.right },
    ]);
    if (history) shown.push(await choose(history));
  }
  return {
    "Choosing a fact": facts,
    "Choosing a label": labels,
    "Choosing a label, after an example of each": shown,
  };
}

/** @type {(chat: Chat) => Promise<Record<string, Outcome[]>>} */
async function toolUse(chat) {
  const [calls, talk, answers] = [[], [], []];
  for (const { tools, requests } of TOOL_USE) {
    for (const { content: asked, tool, args = {}, result, answer } of requests) {
      const running = Object.entries(tools).map(([name, it]) => [
        name,
        { ...it, run: () => result },
      ]);
      const options = {
        tools: Object.fromEntries(running),
        maxTokens: tool ? 2 * MAX_TOKENS : MAX_TOKENS,
      };
      const { toolCalls, text } = await chat.generate([user(asked)], options);
      const [call] = toolCalls;
      const matches = ([name, right]) => right.test(call.arguments[name]);
      const isRight = call?.name === tool && Object.entries(args).every(matches);
      (tool ? calls : talk).push({ asked, got: toolCalls, isRight });
      if (answer) answers.push({ asked, got: text, isRight: isRight && answer.test(text) });
    }
  }
  return {
    "The right tool and arguments": calls,
    "No call where none is needed": talk,
    "The call, and then its result in the answer": answers,
  };
}

/**
 * @param {string} model
 * @param {object} options
 * @param {{ file: string, items: [part: string, item: string][] }[]} orders
 * @returns {Promise<Record<string, Outcome[]>>}
 */
export async function kiosk(model, options, orders) {
  const [chat, transcriber] = [
    await loadChat(model, options),
    await loadTranscriber(undefined, options),
  ];
  const outcomes = [];
  for (const { file, items } of orders) {
    const url = new URL(`/orders/${file}`, location.href);
    const { text } = await transcriber.transcribe(url, { prompt: SPELLINGS, language: "en" });
    const got = await takeOrder(chat, text);
    const isRight =
      Object.keys(got).length === items.length && items.every(([part, it]) => got[part] === it);
    outcomes.push({ asked: text, got, isRight });
  }
  return { "Orders that are wholly right": outcomes };
}
