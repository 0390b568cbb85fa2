// A chat. With the microphone on it is one run of the voice loop, and else a run for each turn.

import { signal } from "@preact/signals";
import {
  type Chat,
  type Conversation,
  converse,
  type Message,
  type Update,
  type VoiceEvent,
} from "sotto";
import type { Said } from "../data/database";
import { checkNotBusyElsewhere, Item } from "../data/item";
import { readsAloud, viewState } from "../data/settings";
import { chat, speech, voice, withModels } from "../models/slots";
import { passagesFor, prepareNotes } from "../notes/passages";
import { chosenMicrophone, microphoneStopped } from "../speech/microphone";
import { checkLanguage, speechOptions } from "../speech/options";
import { announce } from "../ui/announcer";
import { causing } from "../ui/explain";
import { isCancellation, problem } from "../ui/problem";
import { hasLocalVoice, ownVoice } from "./voices";

const SYSTEM: Message = {
  role: "system",
  content:
    "You are a voice assistant. Answer in one or two short sentences. Use the notes, if any.",
};
const MOST_TOKENS = 200;

export const talk = {
  state: signal<"idle" | "starting" | "answering" | "listening">("idle"),
  item: signal<Item<Said> | undefined>(),
  draft: viewState("talk.draft", ""),
  partial: signal<Update | undefined>(),
  /** The reply so far, from the question until it has been said. */
  reply: signal<string | undefined>(),
  level: signal(0),
};

const shownId = viewState("chat", "");

let run: Conversation | undefined;
let aborter = new AbortController();
let ended: Promise<unknown> = Promise.resolve();
/** The passages that the latest question found. */
let sources: string[] = [];
/** Whether a voice reads the replies, so that a screen reader need not. */
let isHeard = false;
/** Whether the latest reply was ended by its limit, and not by the model. */
let isCutShort = false;

function show(item: Item<Said> | undefined): void {
  [talk.item.value, shownId.value] = [item, item?.id ?? ""];
}

/** Shows the chat that this tab had before a reload. */
export async function restoreChat(): Promise<void> {
  const id = shownId.value;
  const item = await Item.open<Said>(id);
  if (shownId.value === id) show(item);
}

export function currentChat(): Item<Said> | undefined {
  return talk.item.value?.isDeleted.value ? undefined : talk.item.value;
}

/** Ends what is under way, and shows a saved chat, or with no id an empty one. */
export async function openChat(id?: string): Promise<void> {
  if (id && id === currentChat()?.id) return;
  await hangUp();
  const item = id ? await Item.open<Said>(id) : undefined;
  show(item?.entry.value.kind === "chat" ? item : undefined);
}

export async function sendDraft(): Promise<void> {
  if (!talk.draft.value.trim() || talk.state.value === "starting") return;
  if (run) return ask(run);
  // The last run has ended, and its reply is being saved.
  if (talk.state.value !== "idle") return ended.then(sendDraft);
  await start(false, (typed) => {
    ask(typed);
    typed.stop();
  });
}

export async function startListening(): Promise<void> {
  await hangUp();
  await start(true);
}

/** Only closes the microphone: what was asked is still answered, to the end. */
export async function stopListening(): Promise<void> {
  if (talk.state.value === "starting") return hangUp();
  talk.state.value = "answering";
  run?.stop();
}

async function hangUp(): Promise<void> {
  aborter.abort();
  await ended;
}

export function interrupt(): void {
  run?.interrupt();
  endReply({ isInterrupted: true });
}

function ask(of: Conversation): void {
  const text = talk.draft.value.trim();
  talk.draft.value = "";
  if (!text) return;
  endReply({ isInterrupted: true });
  of.send(text);
  addQuestion(text);
}

function start(isSpoken: boolean, onBegun?: (run: Conversation) => void): Promise<void> {
  aborter = new AbortController();
  const { signal } = aborter;
  talk.state.value = "starting";
  const job = withModels(isSpoken ? [speech, chat, voice] : [chat, voice], async () => {
    if (isSpoken) checkLanguage(speech.offered);
    // The voice must not wait for the others: a browser starts sound only within a moment of the click.
    const loading = ownVoice(signal);
    loading.catch(() => {});
    const transcriber = isSpoken ? await speech.get(signal) : undefined;
    const [model, reader] = [await chat.get(signal), await loading];
    isHeard = readsAloud.value && (reader !== undefined || hasLocalVoice.value);
    await prepareNotes(signal).catch(withoutNotes);
    function onLevel(rms: number): void {
      talk.level.value = rms;
      if (talk.state.value === "starting") talk.state.value = "listening";
    }
    const listen = isSpoken && {
      ...speechOptions(),
      microphone: await chosenMicrophone(),
      onLevel,
    };
    const item = currentChat() ?? Item.create<Said>("chat");
    await checkNotBusyElsewhere(item);
    signal.throwIfAborted();
    const history = item.lines.value.map(({ role, text }) => ({ role, content: text }));
    const retrieve = async (question: string, signal: AbortSignal): Promise<string[]> =>
      (sources = await passagesFor(question, signal).catch(withoutNotes));
    const begun = converse({
      transcriber,
      chat: watched(model),
      messages: [SYSTEM, ...history],
      retrieve,
      voice: reader,
      speak: readsAloud.value ? undefined : () => {},
      listen,
      generate: { maxTokens: MOST_TOKENS },
      signal,
    });
    run = begun;
    show(item);
    if (!isSpoken) talk.state.value = "answering";
    onBegun?.(begun);
    await item.whileBusy(() => follow(begun));
    if (talk.state.peek() === "listening") throw microphoneStopped();
  }).finally(() => {
    run = undefined;
    [talk.state.value, talk.level.value] = ["idle", 0];
  });
  ended = job.catch(() => {});
  return job;
}

/** The voice loop's events do not say why a reply ended. */
function watched(model: Chat): Chat {
  const generate: Chat["generate"] = (input, options) => {
    const reply = model.generate(input, options);
    // The loop also reads prompts ahead, with no reply.
    if (options?.maxTokens === 0) return reply;
    isCutShort = false;
    reply.then(
      ({ finishReason, looped }) => (isCutShort = finishReason === "length" || looped === true),
      () => {},
    );
    return reply;
  };
  return { ...model, generate };
}

/** The notes' model may be missing offline, which need not end the chat. */
function withoutNotes(error: unknown): never[] {
  if (isCancellation(error)) throw error;
  problem.value = causing("Your notes were not searched", error);
  return [];
}

/** However the run ends, the chat keeps what was on the screen. */
async function follow(conversation: Conversation): Promise<void> {
  try {
    for await (const event of conversation) {
      take(event);
      storeDraft();
    }
  } finally {
    const question = talk.partial.value?.text.trim();
    [run, talk.partial.value] = [undefined, undefined];
    endReply({ isInterrupted: true });
    if (question) currentChat()?.add({ role: "user", text: question });
  }
}

/** The draft is the reply so far, or else the stable words of the question that is being spoken. */
function storeDraft(): void {
  const [reply, question] = [talk.reply.value?.trim(), talk.partial.value?.stable.trim()];
  if (reply)
    currentChat()?.setDraft({ role: "assistant", text: reply, sources, isInterrupted: true });
  else currentChat()?.setDraft(question ? { role: "user", text: question } : undefined);
}

function take(event: VoiceEvent): void {
  if (event.type === "reply") talk.reply.value = (talk.reply.value ?? "") + event.text;
  else if (event.type === "turn")
    endReply({ timings: event.timings, ...(isCutShort && { isCutShort }) });
  else if (event.type === "interrupted" && talk.reply.value) endReply({ isInterrupted: true });
  else if (event.type === "heard") {
    const { update } = event;
    talk.partial.value = update.isFinal || !update.text ? undefined : update;
    if (!update.isFinal || !update.text.trim()) return;
    endReply({ isInterrupted: true });
    addQuestion(update.text.trim());
    announce(update.text);
  }
}

function addQuestion(text: string): void {
  currentChat()?.add({ role: "user", text });
  talk.reply.value = "";
}

/** What was shown is kept, even if the voice did not get that far. */
function endReply(details: Pick<Said, "timings" | "isInterrupted" | "isCutShort">): void {
  const text = talk.reply.value?.trim();
  talk.reply.value = undefined;
  if (!text) return;
  currentChat()?.add({ role: "assistant", text, sources, ...details });
  if (details.timings && !isHeard) announce(text);
}
