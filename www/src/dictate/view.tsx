import { computed } from "@preact/signals";
import type { VNode } from "preact";
import { Needs } from "../models/needs";
import { speech } from "../models/slots";
import { Gaps } from "../transcript/gaps";
import { Lines } from "../transcript/lines";
import { clock, duration } from "../ui/format";
import { Icon } from "../ui/icon";
import { CopyButton, Empty, Feed, Heading, SettledText } from "../ui/parts";
import { attempt } from "../ui/problem";
import { LanguageChoice, Level, MicrophoneChoice } from "../ui/speech";
import {
  currentDictation,
  dictate,
  dictatedText,
  dictation,
  newDictation,
  stopDictating,
} from "./dictation";

const ACTIONS = { idle: "Record", starting: "Cancel", listening: "Stop", finishing: "Stop" };
const STATES = {
  idle: "Ready",
  starting: "Starting",
  listening: "Listening",
  finishing: "Finishing",
};

const hasPartial = computed(() => Boolean(dictation.partial.value?.text));

export function DictateView(): VNode {
  const [state, item] = [dictation.state.value, currentDictation()];
  const isIdle = state === "idle";
  const hasText = item !== undefined && item.lines.value.length > 0;
  return (
    <>
      <Heading title="Dictate">
        {(hasText || hasPartial.value) && <CopyButton text={dictatedText} />}
        {hasText && (
          <button type="button" class="small" disabled={!isIdle} onClick={newDictation}>
            New
          </button>
        )}
      </Heading>
      <Needs slots={[speech]} />
      {hasText && isIdle && !item.entry.value.isComplete && (
        <p class="notice">This dictation was cut off. Record adds to it.</p>
      )}
      <Feed label="Dictated text">
        {hasText && <Lines key={item.id} item={item} />}
        <Latest />
        {!hasText && !hasPartial.value && <Invitation />}
        <Gaps gaps={item?.entry.value.gaps} />
      </Feed>
      <div class="controls">
        <button
          type="button"
          class="primary"
          onClick={() => (isIdle ? attempt(dictate) : stopDictating())}
        >
          <Icon name={isIdle ? "microphone" : "stop"} />
          {ACTIONS[state]}
        </button>
        <div class="grow readout">
          <Level rms={dictation.level} />
          <p>
            <span role="status">{STATES[state]}</span>
            <Figures />
          </p>
        </div>
        <div class="fields">
          <MicrophoneChoice disabled={!isIdle} />
          <LanguageChoice disabled={!isIdle} />
        </div>
      </div>
    </>
  );
}

function Invitation(): VNode {
  const isListening = dictation.state.value === "listening";
  return (
    <Empty icon="microphone" title={isListening ? "Go ahead" : "Press Record, and speak"}>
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
        <>
          {" · "}
          <span class="unbroken">delay {duration(delayMs.value)}</span>
        </>
      )}
    </span>
  );
}
