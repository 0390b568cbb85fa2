// Export and import, and the warning that the browser may delete the library.

import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { isInstalled } from "../browser";
import { checkPersistence, isPersistent } from "../data/persistence";
import { working } from "../offline/work";
import { announce } from "../ui/announcer";
import { FileButton } from "../ui/parts";
import { attempt } from "../ui/problem";
import { exportLibrary, importLibrary } from "./transfer";

/** The name of the transfer under way. It goes on when the view changes. */
const underWay = signal<string | undefined>();
const outcome = signal<string | undefined>();

function transfer(name: string, job: () => Promise<string>): Promise<void> {
  return attempt(async () => {
    [underWay.value, outcome.value] = [name, undefined];
    const message = await working(job).finally(() => (underWay.value = undefined));
    outcome.value = message;
    announce(message);
  });
}

export function Backup({ isEmpty }: { isEmpty: boolean }): VNode {
  useEffect(() => void (isEmpty || checkPersistence()), [isEmpty]);
  useEffect(() => () => (outcome.value = undefined), []);
  const isAtRisk = !isEmpty && isPersistent.value === false;
  const isBusy = underWay.value !== undefined;
  function take([file]: File[]): void {
    if (file) transfer("Importing…", () => importLibrary(file));
  }
  return (
    <section class={isAtRisk ? "notice stack" : "stack"} aria-label="Backup">
      {isAtRisk && <Warning />}
      <div class="row wrap">
        {!isEmpty && (
          <button
            type="button"
            class="small"
            disabled={isBusy}
            onClick={() => transfer("Exporting…", exportLibrary)}
          >
            Export library
          </button>
        )}
        <FileButton label="Import" class="small" isSingle disabled={isBusy} onFiles={take} />
      </div>
      {(isBusy || outcome.value) && <p class="faint">{underWay.value ?? outcome.value}</p>}
    </section>
  );
}

function Warning(): VNode {
  return (
    <details>
      <summary>
        <strong>The browser may delete this library.</strong> Export a copy to be safe.
      </summary>
      {isInstalled ? (
        <p>It can do so when the device is short of room.</p>
      ) : (
        <p>
          That can happen when room is short, or in Safari after a week without a visit. Installing
          Sotto as an app helps to keep it. On iPhone and iPad the installed app has storage of its
          own, so export first and import there.
        </p>
      )}
    </details>
  );
}
