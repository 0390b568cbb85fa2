import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Model, ModelInfo } from "sotto";
import { device } from "../data/settings";
import { isWorking } from "../offline/work";
import { WordsButton } from "../speech/choices";
import { counted, facts, size } from "../ui/format";
import { IconButton } from "../ui/icon";
import { FileButton, Heading } from "../ui/parts";
import { attempt, Details } from "../ui/problem";
import { CATALOG, type Kind, type Offered } from "./catalog";
import { begun, bytesUsed, readStorage, storedModels } from "./hub";
import { Credit } from "./needs";
import { OWN, type Slot } from "./slot";
import { SLOTS } from "./slots";

const KINDS: Record<Kind, { title: string; files: string }> = {
  speech: { title: "Speech", files: "A GGUF or whisper.cpp file" },
  chat: { title: "Chat", files: "A GGUF file" },
  voice: { title: "Voice", files: "A Piper voice: its .onnx and .onnx.json files" },
  notes: { title: "Search in notes", files: "A GGUF file that Sotto has converted" },
};
const DEVICES = { auto: "The faster", cpu: "Processor", webgpu: "Graphics card" };

export function ModelsView(): VNode {
  useEffect(() => void readStorage(), []);
  const usage = bytesUsed.value;
  return (
    <>
      <Heading
        title="Models"
        lede={
          isWorking.value
            ? "They can be changed once the work under way has ended."
            : "Each is downloaded once, and then runs on this device."
        }
      />
      <section class="sheet padded row wrap" aria-label="This device">
        <p class="grow usage">
          <strong>{usage === undefined ? "Storage use is unknown" : `${size(usage)} used`}</strong>
          <br />
          <span class="faint">Models, transcripts and audio</span>
        </p>
        <label class="field">
          Run on
          <select
            value={device.value}
            disabled={isWorking.value}
            onChange={(event) => (device.value = event.currentTarget.value as keyof typeof DEVICES)}
          >
            {Object.entries(DEVICES).map(([value, name]) => (
              <option key={value} value={value}>
                {name}
              </option>
            ))}
          </select>
        </label>
      </section>
      {SLOTS.map((slot) => (
        <Choices key={slot.kind} slot={slot} />
      ))}
    </>
  );
}

function Choices({ slot }: { slot: Slot<Model> }): VNode {
  const { title, files } = KINDS[slot.kind];
  const disabled = isWorking.value;
  const removeOwn = (): unknown =>
    confirm(`Delete ${slot.ownName.value}? To use it again, you will need its file.`) &&
    slot.delete(OWN);
  return (
    <section class="stack" aria-labelledby={`${slot.kind}-models`}>
      <div class="row apart">
        <h2 id={`${slot.kind}-models`}>{title}</h2>
        {slot.kind === "speech" && <WordsButton />}
      </div>
      <ul class="sheet rows">
        {CATALOG[slot.kind].map((offered) => (
          <OfferedRow key={offered.id} slot={slot} offered={offered} />
        ))}
        <li class="row wrap model">
          <Choice
            slot={slot}
            value={OWN}
            name={slot.ownName.value || "Your own"}
            about={files}
            disabled={!slot.ownName.value}
          />
          <FileButton
            label="Choose file"
            class="small"
            disabled={disabled}
            onFiles={(files) => attempt(() => slot.chooseOwn(files))}
          />
          {slot.ownName.value && (
            <IconButton
              icon="delete"
              label={`Delete ${slot.ownName.value}`}
              disabled={disabled}
              onClick={() => attempt(removeOwn)}
            />
          )}
        </li>
        <Running slot={slot} />
      </ul>
    </section>
  );
}

interface ChoiceProps {
  slot: Slot<Model>;
  value: string;
  name: string;
  about: string;
  disabled?: boolean;
}

function Choice({ slot, value, name, about, disabled }: ChoiceProps): VNode {
  return (
    <label class="row grow">
      <input
        type="radio"
        name={slot.kind}
        checked={slot.choice.value === value}
        disabled={disabled || isWorking.value}
        onChange={() => slot.choose(value)}
      />
      <span class="grow">
        <strong>{name}</strong>
        <br />
        <span class="faint">{about}</span>
      </span>
    </label>
  );
}

function OfferedRow({ slot, offered }: { slot: Slot<Model>; offered: Offered }): VNode {
  const { id, name, about, bytes, storedBytes } = offered;
  const [stored, disabled] = [storedModels.value?.get(id), isWorking.value];
  const isBegun = begun.value.includes(id);
  async function remove(): Promise<void> {
    if (!confirm(`Delete ${name}? Using it again takes a download of ${size(bytes)}.`)) return;
    await slot.delete(id);
  }
  const download = `${size(bytes)} download${storedBytes ? `, kept as ${size(storedBytes)}` : ""}`;
  const details = facts(
    stored?.isUsable ? `${size(stored.bytes)} on this device` : download,
    stored && !stored.isUsable && "the copy on this device is from another source",
    about,
  );
  return (
    <li class="row wrap model">
      <Choice slot={slot} value={id} name={name} about={details} />
      {!stored?.isUsable && (
        <button
          type="button"
          class="small"
          disabled={disabled}
          onClick={() => attempt(() => slot.download(id))}
        >
          {isBegun ? "Resume" : "Download"}
          <span class="unseen"> {name}</span>
        </button>
      )}
      {(stored || isBegun) && (
        <IconButton
          icon="delete"
          label={`Delete ${name}`}
          disabled={disabled}
          onClick={() => attempt(remove)}
        />
      )}
      <Credit model={offered} />
    </li>
  );
}

function Running({ slot }: { slot: Slot<Model> }): VNode | null {
  const info = slot.model.value?.info;
  if (info) {
    return (
      <li class="running">
        <p>
          <strong>{slot.name} is running</strong> on {describe(info)}. {reason(info)}
        </p>
        <Details text={[`Precision: ${info.dtype}`, ...info.notes].join("\n")} />
      </li>
    );
  }
  if (!slot.isHere) return null;
  return (
    <li class="running row">
      <p class="grow">Start {slot.name} to see what it runs on.</p>
      <button
        type="button"
        class="small"
        disabled={isWorking.value}
        onClick={() => attempt(() => slot.get())}
      >
        Start<span class="unseen"> {slot.name}</span>
      </button>
    </li>
  );
}

function describe({ device, threads }: ModelInfo): string {
  return device === "webgpu"
    ? "the graphics card"
    : `the processor, with ${counted(threads, "thread")}`;
}

/** The library's notes, under Details, have the particulars. */
function reason(info: ModelInfo): string {
  if (device.value === info.device) return "You chose that.";
  return info.device === "webgpu"
    ? "That is faster here."
    : "No faster graphics card is on offer here.";
}
