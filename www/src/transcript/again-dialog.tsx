// Asks how to transcribe an item again, and shows how that goes.

import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import type { Spoken } from "../data/database";
import type { Item } from "../data/item";
import { language } from "../data/settings";
import { CATALOG, knows, mostAccurate } from "../models/catalog";
import { isStored } from "../models/hub";
import { Credit } from "../models/needs";
import { OWN } from "../models/slot";
import { speech } from "../models/slots";
import { LanguageChoice } from "../speech/choices";
import { checkLanguage } from "../speech/options";
import { languageName } from "../text/languages";
import { Dialog } from "../ui/dialog";
import { counted, facts, size } from "../ui/format";
import { Checkbox, Notice, Progress } from "../ui/parts";
import { attempt } from "../ui/problem";
import { again, redone, transcribeAgain } from "./again";

interface Props {
  item: Item<Spoken>;
  audio: File;
  onClose(): void;
}

export function AgainDialog({ item, audio, onClose }: Props): VNode {
  const spoken = item.entry.value.language === "und" ? language.value : item.entry.value.language;
  const [choice, keepsCorrections] = [useSignal(mostAccurate(spoken).id), useSignal(true)];
  const code = useSignal(language.value === spoken ? spoken : "");
  const model = CATALOG.speech.find(({ id }) => id === choice.value);
  const corrections = item.lines.value.filter(({ isCorrected }) => isCorrected).length;
  function start(): void {
    checkLanguage(model, code.value);
    const request = {
      model: choice.value,
      language: code.value,
      keepsCorrections: keepsCorrections.value,
    };
    attempt(() => transcribeAgain(item, audio, request));
  }
  const cost = model && (isStored(model.id) ? "On this device" : `${size(model.bytes)} download`);
  return (
    <Dialog title="Transcribe again" action="Start" onSubmit={start} onClose={onClose}>
      <p class="faint">
        The new text takes the place of this one once it is whole. Undo puts it back.
      </p>
      <label class="field">
        Model
        <select
          value={choice.value}
          onChange={(event) => (choice.value = event.currentTarget.value)}
        >
          {CATALOG.speech.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
          {speech.ownName.value && <option value={OWN}>{speech.ownName.value}</option>}
        </select>
      </label>
      {model && (
        <p>
          {facts(cost, model.about)}.
          {!knows(model, spoken) && ` It does not know ${languageName(spoken)}.`}
        </p>
      )}
      <Credit model={model} />
      <LanguageChoice choice={code} model={model ?? CATALOG.speech[0]} />
      {corrections > 0 && (
        <Checkbox
          label={`Keep my ${counted(corrections, "corrected line")}`}
          choice={keepsCorrections}
        />
      )}
    </Dialog>
  );
}

/** For the notices of every view, since the work goes on when the view changes. */
export function AgainNotice(): VNode | null {
  if (redone.value) {
    const text = `“${redone.value.entry.value.title}” has its new text. Undo puts the old one back.`;
    return <Notice text={text} onDismiss={() => (redone.value = undefined)} />;
  }
  if (again.value?.fraction === undefined) return null;
  const { item, fraction, cancel } = again.value;
  return (
    <div class="notice row">
      <div class="grow">
        <p class="name">Transcribing “{item.entry.value.title}” again</p>
        <Progress label="Transcribing again" fraction={fraction} />
      </div>
      <button type="button" class="small" onClick={cancel}>
        Cancel
      </button>
    </div>
  );
}
