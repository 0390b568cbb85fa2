import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { explain } from "./explain";

interface Props {
  title: string;
  /** The label of the button that submits it. Without one, the dialog only has Close. */
  action?: string;
  /** What it throws is shown in the dialog, which then stays open. */
  onSubmit?(fields: FormData): unknown;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal form, which is open for as long as it is drawn. */
export function Dialog({ title, action, onSubmit, onClose, children }: Props): VNode {
  const [dialog, refusal] = [useRef<HTMLDialogElement>(null), useSignal("")];
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLInputElement>("input:not([type])")?.select();
  }, []);
  function close(): void {
    dialog.current?.close();
    onClose();
  }
  // The event also comes, later, for a dialog that `close` has already taken away.
  const onEscape = (): unknown => dialog.current?.isConnected && onClose();
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    try {
      onSubmit?.(new FormData(event.currentTarget as HTMLFormElement));
      close();
    } catch (error) {
      const { title, advice } = explain(error);
      refusal.value = `${title}. ${advice}`;
    }
  }
  return (
    <dialog ref={dialog} class="sheet padded" aria-label={title} onClose={onEscape}>
      <form class="stack" onSubmit={submit}>
        <h2>{title}</h2>
        {children}
        {refusal.value && (
          <p class="notice failure" role="alert">
            {refusal.value}
          </p>
        )}
        <div class="row wrap end">
          <button type="button" class="small" onClick={close}>
            {action ? "Cancel" : "Close"}
          </button>
          {action && (
            <button type="submit" class="small primary">
              {action}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
