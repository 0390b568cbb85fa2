// The frame around every view. Work lives outside the views, so it goes on when they change.

import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { BenchmarkView } from "./benchmark/view";
import { storageProblem } from "./data/access";
import { dictation } from "./dictate/dictation";
import { DictateView } from "./dictate/view";
import { LibraryView } from "./library/view";
import { ModelNotices } from "./models/notices";
import { ModelsView } from "./models/view";
import { Offer } from "./offline/offer";
import { linkTo, route } from "./route";
import { talk } from "./talk/talk";
import { TalkView } from "./talk/view";
import { isTranscribing } from "./transcribe/jobs";
import { TranscribeView } from "./transcribe/view";
import { AgainNotice } from "./transcript/again-dialog";
import { Announcer } from "./ui/announcer";
import { Icon, type IconName } from "./ui/icon";
import { Problem, problem } from "./ui/problem";

interface Page {
  title: string;
  icon: IconName;
  View(): VNode;
  isActive?(): boolean;
}

const DICTATE: Page = {
  title: "Dictate",
  icon: "microphone",
  View: DictateView,
  isActive: () => dictation.state.value !== "idle",
};
const PAGES: Page[] = [
  DICTATE,
  { title: "Transcribe", icon: "file", View: TranscribeView, isActive: () => isTranscribing.value },
  { title: "Talk", icon: "talk", View: TalkView, isActive: () => talk.state.value !== "idle" },
  { title: "Library", icon: "library", View: LibraryView },
  { title: "Models", icon: "models", View: ModelsView },
  { title: "Benchmark", icon: "gauge", View: BenchmarkView },
];

const nameOf = ({ title }: Page): string => title.toLowerCase();

/** They have a place of their own above the view, so they neither cover it nor scroll away. */
function Notices(): VNode {
  return (
    <div class="notices">
      <Problem />
      {storageProblem.value && (
        <p class="notice problem" role="alert">
          {storageProblem.value} Text in italics is not saved. Sotto keeps trying, but copy or
          export what you need.
        </p>
      )}
      <ModelNotices />
      <AgainNotice />
      <Offer />
    </div>
  );
}

export function App(): VNode {
  const page = PAGES.find((page) => nameOf(page) === route.value[0]) ?? DICTATE;
  const [view, address] = [useRef<HTMLDivElement>(null), route.value.join("/")];
  const shown = useRef(address);
  useLayoutEffect(() => {
    document.title = `${page.title} · Sotto`;
    if (shown.current === address) return;
    shown.current = address;
    problem.value = undefined;
    if (!view.current?.contains(document.activeElement))
      view.current?.focus({ preventScroll: true });
  }, [address]);
  return (
    <>
      <nav aria-label="Views">
        <p class="brand">
          <img src="./icon.svg" alt="" width="28" height="28" /> Sotto
        </p>
        {PAGES.map((one) => (
          <a key={one.title} href={linkTo(nameOf(one))} aria-current={one === page && "page"}>
            <Icon name={one.icon} />
            {one.title}
            {one.isActive?.() && <span class="dot" role="img" aria-label="at work" />}
          </a>
        ))}
        <p class="promise">What you say and write stays on this device.</p>
      </nav>
      <main>
        <Notices />
        <div key={address} ref={view} class="view" tabIndex={-1}>
          <page.View />
        </div>
        <Announcer />
      </main>
    </>
  );
}
