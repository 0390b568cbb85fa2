import { computed } from "@preact/signals";
import type { VNode } from "preact";
import { keepsAudio } from "../data/settings";
import { useIsBeingWritten } from "../data/use-busy";
import { historyOf } from "../editor/history";
import { Lines } from "../editor/lines";
import { UndoButtons } from "../editor/toolbar";
import { Needs } from "../models/needs";
import { speech } from "../models/slots";
import { linkTo } from "../route";
import { LanguageChoice, WordsButton } from "../speech/choices";
import { Level, MicrophoneChoice } from "../speech/microphone";
import { Gaps } from "../transcript/gaps";
import { clock, duration } from "../ui/format";
import { Checkbox, CopyButton, Empty, Feed, Heading, SettledText } from "../ui/parts";
import { attempt } from "../ui/problem";
import { StartStop } from "../ui/start-stop";
import {
  currentDictation,
  dictate,
  dictatedText,
  dictation,
  newDictation,
  stopDictating,
} from "./dictation";

const STATES = {
  idle: "Ready",
  starting: "Starting",
  listening: "Listening",
  finishing: "Finishing",
};

const INVITATIONS = {
  idle: "Press Record, and speak",
  starting: "Getting ready. Do not speak yet",
  listening: "Go ahead",
  finishing: "Finishing",
};

const hasPartial = computed(() => Boolean(dictation.partial.value?.text));

export function DictateView(): VNode {
  const [state, item] = [dictation.state.value, currentDictation()];
  const isIdle = state === "idle";
  const hasText = item !== undefined && item.lines.value.length > 0;
  const isBeingWritten = useIsBeingWritten(isIdle ? item : undefined);
  const history = item && historyOf(item);
  return (
    <>
      <Heading title="Dictate">
        {item && (history?.canUndo || history?.canRedo) && <UndoButtons item={item} />}
        {(hasText || hasPartial.value) && <CopyButton text={dictatedText} />}
        {hasText && (
          <>
            <a
              class="button small"
              href={linkTo("library", item.id)}
              title="Play, export or transcribe it again"
            >
              Open
            </a>
            <button type="button" class="small" disabled={!isIdle} onClick={newDictation}>
              New
            </button>
          </>
        )}
      </Heading>
      <Needs slots={[speech]} />
      {hasText && isBeingWritten !== undefined && !item.entry.value.isComplete && (
        <p class="notice">
          {isBeingWritten
            ? "This dictation is being recorded in another tab."
            : "This dictation was cut off. Record adds to it."}
        </p>
      )}
      <Feed label="Dictated text">
        {hasText && <Lines key={item.id} item={item} />}
        <Latest />
        {!hasText && !hasPartial.value && <Invitation />}
        {!hasText && <Gaps gaps={item?.entry.value.gaps} />}
      </Feed>
      <div class="fields">
        <MicrophoneChoice disabled={!isIdle} />
        <LanguageChoice disabled={!isIdle} />
        <span title="To play it back, and to transcribe it again. It takes 2 MB a minute.">
          <Checkbox label="Keep audio" choice={keepsAudio} disabled={!isIdle} />
        </span>
        <WordsButton />
      </div>
      <div class="controls docked">
        <StartStop
          start="Record"
          icon="microphone"
          canStart={isIdle}
          canStop={state === "starting" || state === "listening"}
          onStart={() => attempt(dictate)}
          onStop={stopDictating}
        />
        <div class="grow readout">
          <Level rms={dictation.level} />
          <p>
            <span role="status">{STATES[state]}</span>
            <Figures />
          </p>
        </div>
      </div>
    </>
  );
}

function Invitation(): VNode {
  return (
    <Empty icon="microphone" title={INVITATIONS[dictation.state.value]}>
      <p>
        Words appear as you say them. <span class="unsettled">Words in italics</span> may still
        change. The rest is saved to your library.
      </p>
    </Empty>
  );
}

function Latest(): VNode | null {
  const [update, item] = [dictation.partial.value, currentDictation()];
  if (!update?.text || !item) return null;
  const settled = item.storedPart(item.lines.value.length, update.stable);
  return (
    <div class="line">
      <span class="time">{clock(update.start)}</span>
      <p dir="auto">
        <SettledText text={update.text} settled={settled} />
      </p>
    </div>
  );
}

function Figures(): VNode {
  const { state, seconds, delayMs } = dictation;
  return (
    <span class="faint figures">
      {state.value === "listening" && ` · ${clock(seconds.value)}`}
      {delayMs.value !== undefined && (
        <span class="delay">
          {" · "}
          <span class="unbroken">delay {duration(delayMs.value)}</span>
        </span>
      )}
    </span>
  );
}
