import type { ChatPlanner } from "../../../wasm/cpu/cpu.js";
import type { Report } from "../engine.js";
import type { Entry } from "../folder.js";

/** Reads a GGUF file, and gives up as soon as its header shows that it cannot be used. */
export async function readGguf(entry: Entry, planner: ChatPlanner, report: Report): Promise<File> {
  let head: Uint8Array<ArrayBuffer>[] | undefined = [];
  let [loaded, checked] = [0, 0];
  report("download", 0, entry.size);
  const file = await entry.read((piece) => {
    loaded += piece.length;
    report("download", loaded, Math.max(loaded, entry.size));
    head?.push(piece);
    // Each check starts from the first byte, so they come ever further apart.
    if (!head || loaded < 2 * checked) return;
    checked = loaded;
    if (planner.checkGguf(new File(head, entry.name))) head = undefined;
  });
  report("download", file.size, file.size);
  return file;
}
