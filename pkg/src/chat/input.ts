/** Reads the prompt that a caller gives. */

import { SottoError } from "../errors.js";
import * as is from "../options.js";
import type { Message } from "./types.js";

const MOST_MESSAGES = 10_000;
const MOST_CHARACTERS = 4_000_000;
const ROLE = is.oneOf("system", "user", "assistant");

export function readInput(input: unknown): string | Message[] {
  const read = typeof input === "string" ? input : readMessages(input);
  const texts = typeof read === "string" ? [read] : read.map(({ content }) => content);
  const characters = texts.reduce((sum, text) => sum + text.length, 0);
  if (characters <= MOST_CHARACTERS) return read;
  const message = `The prompt has ${characters} characters, and the limit is ${MOST_CHARACTERS}.`;
  throw new SottoError("context-overflow", `${message} Shorten it.`);
}

function readMessages(input: unknown): Message[] {
  if (!Array.isArray(input) || input.length === 0 || input.length > MOST_MESSAGES) {
    throw is.invalid("The prompt", `a string, or a list of 1 to ${MOST_MESSAGES} messages`, input);
  }
  return Array.from(input, (message: Partial<Message> | undefined, index) => {
    const [role, content] = [ROLE.read(message?.role), message?.content];
    if (!role) throw is.invalid(`The role of message ${index}`, ROLE.expected, message?.role);
    if (typeof content === "string") return { role, content };
    throw is.invalid(`The content of message ${index}`, "a string", content);
  });
}
