// Small pieces that several views share.

import { type Signal, useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";
import { announce } from "./announcer";
import { Trouble } from "./explain";
import { Icon, IconButton, type IconName } from "./icon";
import { attempt } from "./problem";

const COPIED_MS = 2000;

interface HeadingProps {
  title: string;
  lede?: string;
  children?: ComponentChildren;
}

export function Heading({ title, lede, children }: HeadingProps): VNode {
  return (
    <header class="heading">
      <div class="grow">
        <h1 dir="auto" title={title}>
          {title}
        </h1>
        {lede && <p class="faint">{lede}</p>}
      </div>
      {children && <div class="row wrap">{children}</div>}
    </header>
  );
}

export function Empty(props: {
  icon: IconName;
  title: string;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

/** The whole view, where its address names something that the library lacks. */
export function Missing({ title, icon }: { title: string; icon: IconName }): VNode {
  return (
    <>
      <Heading title={title} />
      <Empty icon={icon} title={`That ${title.toLowerCase()} is not on this device`}>
        <p>It may have been deleted, or made in another browser.</p>
      </Empty>
    </>
  );
}

export function Notice({ text, onDismiss }: { text: string; onDismiss(): void }): VNode {
  return (
    <div class="notice row">
      <p class="grow" role="status">
        {text}
      </p>
      <IconButton icon="close" label="Dismiss" onClick={onDismiss} />
    </div>
  );
}

interface CheckboxProps {
  label: string;
  choice: Signal<boolean>;
  class?: string;
  disabled?: boolean;
}

export function Checkbox({ label, choice, disabled, class: more = "" }: CheckboxProps): VNode {
  return (
    <label class={`row check ${more}`}>
      <input
        type="checkbox"
        checked={choice.value}
        disabled={disabled}
        onChange={(event) => (choice.value = event.currentTarget.checked)}
      />
      {label}
    </label>
  );
}

/** A sheet that stays scrolled to its end as it grows, unless the reader has scrolled away. */
export function Feed({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="sheet feed" aria-label={label} tabIndex={0}>
      <div>{children}</div>
    </section>
  );
}

/** It is indeterminate unless `fraction` is finite. */
export function Progress({ label, fraction }: { label: string; fraction?: number }): VNode {
  // A bar that has had a value cannot be told that it has none.
  return Number.isFinite(fraction) ? (
    <progress key="known" aria-label={label} value={fraction} />
  ) : (
    <progress key="unknown" aria-label={label} />
  );
}

/** `settled` is the start of `text` that is stored and will not change. The rest is in italics. */
export function SettledText({ text, settled }: { text: string; settled: string }): VNode {
  const rest = text.slice(settled.length);
  return (
    <>
      {settled}
      {rest && <span class="unsettled">{rest}</span>}
    </>
  );
}

interface CopyButtonProps {
  label?: string;
  /** It gives a promise if the text's last words are still to come. */
  text(): string | Promise<string>;
}

export function CopyButton({ label = "Copy", text }: CopyButtonProps): VNode {
  const isCopied = useSignal(false);
  async function copy(): Promise<void> {
    isCopied.value = false;
    await writeClipboard(text()).catch((error: unknown) => {
      const advice = "The browser refused it. Select the text, and copy it by hand.";
      throw new Trouble("Nothing was copied", advice, error);
    });
    announce("Copied");
    isCopied.value = true;
    setTimeout(() => (isCopied.value = false), COPIED_MS);
  }
  return (
    <button type="button" class="small" onClick={() => attempt(copy)}>
      {isCopied.value ? "Copied" : label}
    </button>
  );
}

/** Safari allows a write only during the click, so text that comes later is promised to it then. */
async function writeClipboard(text: string | Promise<string>): Promise<void> {
  if (typeof text === "string" || !globalThis.ClipboardItem) {
    return navigator.clipboard.writeText(typeof text === "string" ? text : await text);
  }
  const blob = text.then((whole) => new Blob([whole], { type: "text/plain" }));
  return navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
}

interface FileButtonProps {
  label: ComponentChildren;
  class: string;
  disabled?: boolean;
  isSingle?: boolean;
  onFiles(files: File[]): void;
}

export function FileButton({ label, isSingle, onFiles, ...rest }: FileButtonProps): VNode {
  const picker = useRef<HTMLInputElement>(null);
  function take(input: HTMLInputElement): void {
    const files = [...(input.files ?? [])];
    // Emptied, so that choosing the same file again is a change.
    input.value = "";
    if (files.length > 0) onFiles(files);
  }
  return (
    <>
      <button type="button" onClick={() => picker.current?.click()} {...rest}>
        {label}
      </button>
      <input
        ref={picker}
        type="file"
        multiple={!isSingle}
        hidden
        onChange={(e) => take(e.currentTarget)}
      />
    </>
  );
}
