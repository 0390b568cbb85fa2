// The address's fragment names the view, so that any static host serves them all.

import { signal } from "@preact/signals";

function read(): { parts: string[]; sought: string } {
  const [path = "", query] = location.hash.replace(/^#\/?/, "").split("?");
  return { parts: path.split("/"), sought: new URLSearchParams(query).get("find") ?? "" };
}

/** The view's name, and then the id of an item. */
export const route = signal(read().parts);
/** Text for the view to mark and scroll to. */
export const sought = signal(read().sought);

addEventListener("hashchange", () => {
  sought.value = read().sought;
  route.value = read().parts;
});

export const linkTo = (...parts: string[]): string => `#/${parts.join("/")}`;

export const finding = (link: string, find: string | undefined): string =>
  find ? `${link}?${new URLSearchParams({ find })}` : link;

export function go(...parts: string[]): void {
  location.hash = linkTo(...parts);
}
