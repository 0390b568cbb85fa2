import { useEffect, useState } from "preact/hooks";
import type { Line } from "./database";
import { type Item, isBusy } from "./item";

/** A tab that is closed or crashes says nothing, so it is asked after again. */
const CHECK_MS = 2000;

/** Whether any tab is adding to an unfinished item. It is absent until that is known. */
export function useIsBeingWritten(item: Item<Line> | undefined): boolean | undefined {
  const [isWritten, setWritten] = useState<boolean>();
  const [isComplete, isBusyHere] = [item?.entry.value.isComplete, item?.isBusy.value];
  useEffect(() => {
    if (!item || isComplete) return setWritten(undefined);
    const check = (): unknown => isBusy(item.id).then(setWritten);
    check();
    const timer = setInterval(check, CHECK_MS);
    return () => clearInterval(timer);
  }, [item, isComplete, isBusyHere]);
  return isComplete ? false : isWritten;
}
