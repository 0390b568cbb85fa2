import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import type { Entry } from "../data/database";
import { Item } from "../data/item";
import { Dialog } from "../ui/dialog";
import { Trouble } from "../ui/explain";
import { IconButton } from "../ui/icon";

const LONGEST_TITLE = 200;

export function RenameButton({ entry: { id, title } }: { entry: Entry }): VNode {
  const isOpen = useSignal(false);
  function rename(fields: FormData): void {
    const typed = String(fields.get("title")).trim();
    if (!typed) throw new Trouble("The name is empty", "Type one, or press Cancel.");
    if (typed !== title) Item.open(id).then((item) => item?.rename(typed));
  }
  return (
    <>
      <IconButton icon="edit" label={`Rename ${title}`} onClick={() => (isOpen.value = true)} />
      {isOpen.value && (
        <Dialog
          title="Rename"
          action="Save"
          onSubmit={rename}
          onClose={() => (isOpen.value = false)}
        >
          <input
            name="title"
            dir="auto"
            aria-label="Name"
            autoComplete="off"
            maxLength={LONGEST_TITLE}
            defaultValue={title}
          />
        </Dialog>
      )}
    </>
  );
}
