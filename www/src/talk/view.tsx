import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Said } from "../data/database";
import { readsAloud } from "../data/settings";
import { Needs } from "../models/needs";
import { chat, embedder, speech, voice } from "../models/slots";
import { NotesPanel } from "../notes/panel";
import { notesBeingRead } from "../notes/passages";
import { NoteView } from "../notes/view";
import { go, route, sought } from "../route";
import { Level } from "../speech/microphone";
import { findIn, rangesByLine } from "../text/find";
import type { Range } from "../text/fold";
import { Icon } from "../ui/icon";
import { marked, showFirstMark } from "../ui/marked";
import { Empty, Feed, Heading, Progress, SettledText } from "../ui/parts";
import { attempt } from "../ui/problem";
import { StartStop } from "../ui/start-stop";
import {
  currentChat,
  interrupt,
  openChat,
  sendDraft,
  startListening,
  stopListening,
  talk,
} from "./talk";
import { Timing } from "./timing";
import { canRead, unlockVoice, usesOwnVoice } from "./voices";

const INVITATIONS = {
  idle: "Ask aloud, or type",
  starting: "Getting ready",
  answering: "Thinking",
  listening: "Go ahead",
};

export function TalkView(): VNode {
  const [, id, noteId] = route.value;
  return noteId ? <NoteView id={noteId} back="talk" /> : <Conversation id={id} />;
}

function Conversation({ id }: { id: string | undefined }): VNode {
  useEffect(() => void (id && openChat(id)), [id]);
  const messages = currentChat()?.lines.value ?? [];
  const ranges = rangesByLine(findIn(messages, sought.value));
  useEffect(showFirstMark, [currentChat()]);
  function startAfresh(): void {
    openChat();
    go("talk");
  }
  return (
    <>
      <Heading title="Talk">
        <label
          class="row check"
          title={
            canRead.value ? undefined : "This device has no offline voice for the chosen language"
          }
        >
          <input
            type="checkbox"
            checked={readsAloud.value && canRead.value}
            disabled={talk.state.value !== "idle" || !canRead.value}
            onChange={(event) => (readsAloud.value = event.currentTarget.checked)}
          />
          {canRead.value ? "Read aloud" : "No offline voice"}
        </label>
        {messages.length > 0 && (
          <button type="button" class="small" onClick={startAfresh}>
            New chat
          </button>
        )}
      </Heading>
      {(messages.length === 0 || !chat.isHere) && (
        <Needs slots={[chat, speech, ...(usesOwnVoice.value ? [voice] : []), embedder]} />
      )}
      <NotesPanel />
      <Feed label="Conversation">
        {messages.map((message, index) => (
          <Bubble key={index} index={index} ranges={ranges.get(index)} {...message} />
        ))}
        <Latest isFirst={messages.length === 0} />
      </Feed>
      {notesBeingRead.value > 0 && (
        <div>
          <p class="faint" role="status">
            Reading your notes. A long one takes a while, once.
          </p>
          <Progress label="Reading your notes" />
        </div>
      )}
      <Composer />
    </>
  );
}

/** The start of `text` that is stored in the message at `index`, by default the one under way. */
function storedPart(text: string, index?: number): string {
  const item = currentChat();
  return item?.storedPart(index ?? item.lines.value.length, text) ?? "";
}

function Bubble(props: Said & { index: number; ranges?: Range[] }): VNode {
  const { index, ranges, role, text, isInterrupted, isCutShort, sources = [], timings } = props;
  return (
    <div class={`bubble ${role}`}>
      <span class="unseen">{role === "user" ? "You:" : "Sotto:"}</span>
      <p dir="auto">
        {ranges ? (
          marked(text, ranges)
        ) : (
          <SettledText text={text} settled={storedPart(text, index)} />
        )}
        {isCutShort && "…"}
      </p>
      {isInterrupted && <span class="faint">Interrupted</span>}
      {isCutShort && <span class="faint">Cut short, at the limit on a reply's length</span>}
      {sources.length > 0 && (
        <details class="faint">
          <summary>From your notes</summary>
          {sources.map((source) => (
            <blockquote key={source} dir="auto">
              {source}
            </blockquote>
          ))}
        </details>
      )}
      {timings && <Timing timings={timings} />}
    </div>
  );
}

function Latest({ isFirst }: { isFirst: boolean }): VNode {
  const [reply, update] = [talk.reply.value?.trim(), talk.partial.value];
  if (isFirst && !update) {
    return (
      <Empty icon="talk" title={INVITATIONS[talk.state.value]}>
        <p>
          Speak over a reply to interrupt it. A model this small makes things up, and does best with
          questions that your notes answer.
        </p>
      </Empty>
    );
  }
  return (
    <>
      {reply === undefined && !update && ["starting", "listening"].includes(talk.state.value) && (
        <p class="faint" role="status">
          {INVITATIONS[talk.state.value]}
        </p>
      )}
      {reply !== undefined && (
        <div class="bubble assistant">
          <p dir="auto">
            <SettledText
              text={reply || (notesBeingRead.value > 0 ? "Reading your notes first" : "Thinking")}
              settled={storedPart(reply)}
            />
          </p>
          <button type="button" class="small" onClick={interrupt}>
            Stop the reply
          </button>
        </div>
      )}
      {update && (
        <div class="bubble user">
          <p dir="auto">
            <SettledText text={update.text} settled={reply ? "" : storedPart(update.stable)} />
          </p>
        </div>
      )}
    </>
  );
}

function Composer(): VNode {
  const state = talk.state.value;
  const isOn = state === "listening" || state === "starting";
  function send(event: Event): void {
    event.preventDefault();
    if (readsAloud.value) unlockVoice();
    attempt(sendDraft);
  }
  function listen(): void {
    if (readsAloud.value) unlockVoice();
    attempt(startListening);
  }
  return (
    <form class="composer docked" onSubmit={send}>
      <StartStop
        start="Speak"
        icon="microphone"
        canStart={!isOn}
        canStop={isOn}
        onStart={listen}
        onStop={() => attempt(stopListening)}
      />
      {state === "listening" && <Level rms={talk.level} />}
      <input
        class="grow"
        dir="auto"
        aria-label="Message"
        placeholder="Or type here"
        autoComplete="off"
        enterKeyHint="send"
        value={talk.draft.value}
        onInput={(event) => (talk.draft.value = event.currentTarget.value)}
      />
      <button type="submit" class="round" aria-label="Send" disabled={state === "starting"}>
        <Icon name="send" />
      </button>
    </form>
  );
}
