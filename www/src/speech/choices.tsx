// What the speech model is told to expect: a language, and the user's own words.

import { type Signal, useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { language, vocabulary } from "../data/settings";
import { knows, type Offered } from "../models/catalog";
import { speech } from "../models/slots";
import { LANGUAGES } from "../text/languages";
import { Dialog } from "../ui/dialog";
import { setWords } from "./vocabulary";

interface LanguageProps {
  choice?: Signal<string>;
  model?: Offered;
  disabled?: boolean;
}

export function LanguageChoice(props: LanguageProps): VNode {
  const { choice = language, model = speech.offered, disabled } = props;
  const options = (areKnown: boolean): VNode[] =>
    [...LANGUAGES]
      .filter(([code]) => (!model || knows(model, code)) === areKnown)
      .map(([code, name]) => (
        <option key={code} value={code} selected={code === choice.value}>
          {name}
        </option>
      ));
  return (
    <label class="field">
      Language
      <select
        value={choice.value}
        disabled={disabled}
        onChange={(event) => (choice.value = event.currentTarget.value)}
      >
        <option value="">Detect</option>
        {options(true)}
        {model?.languages && (
          <optgroup label="These need a Whisper model">{options(false)}</optgroup>
        )}
      </select>
    </label>
  );
}

export function WordsButton(): VNode {
  const [isOpen, { length }] = [useSignal(false), vocabulary.value];
  return (
    <>
      <button type="button" class="small" onClick={() => (isOpen.value = true)}>
        Your words{length > 0 && ` (${length})`}
      </button>
      {isOpen.value && (
        <Dialog
          title="Your words"
          action="Save"
          onSubmit={(fields) => setWords(String(fields.get("words")))}
          onClose={() => (isOpen.value = false)}
        >
          <p class="faint">
            Names and terms that Sotto gets wrong, spelled as you want them. It listens for them
            from your next dictation, file or spoken question.
          </p>
          <textarea
            name="words"
            dir="auto"
            rows={8}
            spellcheck={false}
            aria-label="One word or phrase on each line"
            placeholder="One word or phrase on each line"
            defaultValue={vocabulary.peek().join("\n")}
          />
        </Dialog>
      )}
    </>
  );
}
