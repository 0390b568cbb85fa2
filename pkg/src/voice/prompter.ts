/** What the model reads: the part of the conversation that fits, computed ahead where it can be. */

import type { Chat, GenerateOptions, Message } from "../chat/types.js";
import { SottoError } from "../errors.js";
import type { Truncation } from "./types.js";

/** It comes before the passages, so it is in the cache before they are known. */
const PREAMBLE = "Notes:\n";
/** The room kept for a reply that has no `maxTokens`. */
const REPLY_TOKENS = 256;
/** The least room kept for the next question. */
const QUESTION_TOKENS = 32;
/** The turns that outlast a drop must be computed again, which takes a CPU seconds for this many. */
const MOST_KEPT_TOKENS = 1024;
/** Longer text than this for each token of the context is cut without being counted. */
const CHARACTERS_A_TOKEN = 16;

/** A prompt, with what it holds of the question and of the passages. */
interface Fitted {
  prompt: Message[];
  asked: string;
  noted: string;
}

export class Prompter {
  readonly #chat: Chat;
  readonly #options: GenerateOptions;
  readonly #opening: string;
  readonly #over: AbortSignal;
  /** The messages before this one have been dropped, but for the system prompt. */
  #first = 0;
  /** Tokens of a prompt with no turn in it, and the most that leave room for the reply. */
  #limits: { least: number; most: number } | undefined;
  #lastQuestion = "";
  #priming: Promise<void> = Promise.resolve();

  constructor(chat: Chat, options: GenerateOptions, hasPassages: boolean, over: AbortSignal) {
    this.#chat = chat;
    this.#options = options;
    this.#opening = hasPassages ? PREAMBLE : "";
    this.#over = over;
  }

  /** Makes room for the next turn, and reads what comes before it into the model's cache. */
  prime(history: Message[]): Promise<void> {
    this.#priming = this.#priming.then(async () => {
      await this.#makeRoom(history);
      this.#over.throwIfAborted();
      const prompt = compose(history, this.#first, this.#opening);
      await this.#chat.generate(prompt, { maxTokens: 0, signal: this.#over });
    });
    return this.#priming;
  }

  async *reply(
    history: Message[],
    question: string,
    passages: string[],
    signal: AbortSignal,
    onTruncated: (truncation: Truncation) => void,
  ): AsyncGenerator<string> {
    // Beside the priming, the model would compute the same prefix twice.
    await this.#priming;
    signal.throwIfAborted();
    const notes = passages.filter((passage) => passage.trim()).join("\n");
    const { prompt, asked, noted } = await this.#fit(history, question, notes);
    signal.throwIfAborted();
    if (asked !== question) {
      const dropped = question.slice(0, question.length - asked.length);
      onTruncated({ part: "question", kept: asked, dropped });
    }
    if (noted !== notes) {
      onTruncated({ part: "passages", kept: noted, dropped: notes.slice(noted.length) });
    }
    const run = this.#chat.generate(prompt, { ...this.#options, signal });
    // The loop throws the same failure.
    Promise.resolve(run).catch(() => {});
    yield* run;
  }

  async #measure(history: Message[]): Promise<{ least: number; most: number }> {
    if (this.#limits) return this.#limits;
    const [{ contextLength }, { maxTokens }] = [this.#chat, this.#options];
    const least = await this.#count(history, history.length, "");
    const free = contextLength - least;
    if (free < 2) throw noRoom(least, contextLength);
    const reply = Math.min(maxTokens ?? Math.min(REPLY_TOKENS, free / 3), (free * 2) / 3);
    this.#limits = { least, most: contextLength - Math.ceil(reply) };
    return this.#limits;
  }

  /** A drop changes the prefix, so half goes at once, and the next turns need none. */
  async #makeRoom(history: Message[]): Promise<void> {
    const { least, most } = await this.#measure(history);
    const last = (await this.#count(history, history.length, this.#lastQuestion)) - least;
    const limit = most - Math.min(Math.max(QUESTION_TOKENS, last), (most - least) / 2);
    if ((await this.#count(history, this.#first, "")) <= limit) return;
    const kept = least + Math.min((limit - least) / 2, MOST_KEPT_TOKENS);
    const needed = await this.#firstThatFits(history, "", limit);
    const wanted = await this.#firstThatFits(history, "", kept);
    const newest = history.findLastIndex(({ role }) => role === "user");
    this.#first = Math.max(needed, Math.min(wanted, newest));
  }

  /** Old turns give way first, then the last passages, and then the start of the question. */
  async #fit(history: Message[], question: string, notes: string): Promise<Fitted> {
    const { least, most } = await this.#measure(history);
    const longest = CHARACTERS_A_TOKEN * most;
    let [noted, asked] = [notes.slice(0, longest), question.slice(-longest)];
    let first = this.#first;
    if ((await this.#count(history, first, withNotes(noted, asked))) > most) {
      const isOver = async (text: string): Promise<boolean> =>
        (await this.#count(history, history.length, text)) > most;
      if (await isOver(asked)) {
        const fitsFrom = async (at: number): Promise<boolean> => !(await isOver(asked.slice(at)));
        [noted, asked] = ["", asked.slice(await firstWhere(asked.length, fitsFrom)).trimStart()];
        if (!asked) throw noRoom(least, this.#chat.contextLength);
      } else if (await isOver(withNotes(noted, asked))) {
        const isOverAt = (end: number): Promise<boolean> =>
          isOver(withNotes(noted.slice(0, end + 1), asked));
        noted = noted.slice(0, await firstWhere(noted.length, isOverAt));
      }
      first = await this.#firstThatFits(history, withNotes(noted, asked), most);
    }
    this.#lastQuestion = withNotes(noted, asked);
    return { prompt: compose(history, first, this.#lastQuestion), asked, noted };
  }

  /** The oldest question that a prompt of at most `limit` tokens can begin with. */
  async #firstThatFits(history: Message[], content: string, limit: number): Promise<number> {
    const starts = history.flatMap(({ role }, at) =>
      role === "user" && at >= this.#first ? [at] : [],
    );
    const fits = async (index: number): Promise<boolean> =>
      (await this.#count(history, starts[index] as number, content)) <= limit;
    return starts[await firstWhere(starts.length, fits)] ?? history.length;
  }

  #count(history: Message[], first: number, content: string): Promise<number> {
    return this.#chat.countTokens(compose(history, first, content));
  }
}

/**
 * The system prompt, the messages from `first` on, and `content` as the user's. Some templates need
 * the roles to alternate, so a question that got no answer shares its message with the next.
 */
function compose(history: Message[], first: number, content: string): Message[] {
  const kept = history.filter(({ role }, at) => role === "system" || at >= first);
  const prompt: Message[] = [];
  for (const message of [...kept, { role: "user", content } as const]) {
    const last = prompt.at(-1);
    if (last?.role === "user" && message.role === "user") last.content += `\n\n${message.content}`;
    else prompt.push({ ...message });
  }
  return prompt;
}

function withNotes(notes: string, question: string): string {
  return notes ? `${PREAMBLE}${notes}\n\n${question}` : question;
}

/** The lowest index under `length` that passes, or `length`. All above one that passes must pass. */
async function firstWhere(length: number, test: (at: number) => Promise<boolean>): Promise<number> {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (await test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function noRoom(tokens: number, contextLength: number): SottoError {
  return new SottoError(
    "context-overflow",
    `The system prompt takes ${tokens} tokens of a context of ${contextLength}, which leaves no ` +
      "room for a turn. Shorten it, or load the model with a longer `contextLength`.",
  );
}
