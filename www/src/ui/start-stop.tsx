import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon, type IconName } from "./icon";

interface Props {
  start: string;
  stop?: string;
  icon?: IconName;
  isSmall?: boolean;
  canStart: boolean;
  canStop: boolean;
  onStart(): void;
  onStop(): void;
}

/** Two buttons that keep their places, so that a second press never undoes the first. */
export function StartStop(props: Props): VNode {
  const { start, stop = "Stop", icon, isSmall, canStart, canStop } = props;
  const [stopper, wasStarted] = [useRef<HTMLButtonElement>(null), useRef(false)];
  useLayoutEffect(() => {
    if (canStop && wasStarted.current) stopper.current?.focus({ preventScroll: true });
    wasStarted.current = false;
  }, [canStop]);
  function onStart(): void {
    wasStarted.current = true;
    props.onStart();
  }
  const classOf = (isNext: boolean): string => (isSmall ? "small" : isNext ? "primary" : "");
  return (
    <div class="row pair">
      <button type="button" class={classOf(canStart)} disabled={!canStart} onClick={onStart}>
        {icon && <Icon name={icon} />}
        <span>{start}</span>
      </button>
      <button
        ref={stopper}
        type="button"
        class={classOf(canStop)}
        disabled={!canStop}
        onClick={props.onStop}
        // A key that is still held from the other button.
        onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
      >
        {icon && <Icon name="stop" />}
        <span>{stop}</span>
      </button>
    </div>
  );
}
