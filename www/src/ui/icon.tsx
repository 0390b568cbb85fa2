import type { VNode } from "preact";

/** Strokes on a grid of 24. */
const PATHS = {
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  file: "M6 3h8l5 5v13H6zM9.5 14v2M12.5 11v8M15.5 13v4",
  talk: "M4 5h16v11h-9l-4.5 4v-4H4zM8.5 10.5h7",
  library: "M4 4h4v16H4zM8 7h4v13H8zM13.5 7.5l3.5-1 3.5 12.5-3.5 1z",
  models: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  gauge: "M5 19a9 9 0 1 1 14 0M12 14l4-5",
  stop: "M7 7h10v10H7z",
  play: "M8 5l11 7-11 7z",
  pause: "M8 5v14M16 5v14",
  send: "M12 19V5M6 11l6-6 6 6",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  delete: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  redo: "M15 5l5 5-5 5M20 10H10a5 5 0 0 0 0 10h3",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  up: "M6 15l6-6 6 6",
  down: "M6 9l6 6 6-6",
  keyboard: "M3 6h18v12H3zM7 10h.1M10.3 10h.1M13.7 10h.1M17 10h.1M8 14.5h8",
  note: "M5 4h14v16H5zM8.5 9h7M8.5 12.5h7M8.5 16h4",
  close: "M6 6l12 12M18 6L6 18",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface ButtonProps {
  icon: IconName;
  label: string;
  disabled?: boolean;
  tabIndex?: number;
  onClick(): void;
}

export function IconButton({ icon, label, ...rest }: ButtonProps): VNode {
  return (
    <button type="button" class="bare" aria-label={label} title={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
