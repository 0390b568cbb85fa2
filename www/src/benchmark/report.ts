// The benchmark's result as Markdown, to paste into an issue.

import { version } from "sotto/package.json";
import { explain } from "../ui/explain";
import { facts } from "../ui/format";
import { DEVICES, FIGURES, type Figure, type Measured } from "./measure";

export function rounded(value: number | undefined): string {
  return value === undefined ? "–" : value.toFixed(value < 100 ? 1 : 0);
}

export function report({ results, models, adapter }: Measured): string {
  const row = (...cells: string[]): string => `| ${cells.join(" | ")} |`;
  const figures = Object.entries(FIGURES).map(([figure, { title, unit }]) =>
    row(`${title}, ${unit}`, ...results.map(({ figures }) => rounded(figures[figure as Figure]))),
  );
  const notes = results.flatMap(({ device, info, obstacles }) => {
    const threads = device === "cpu" && `threads: ${info?.threads} · SIMD: ${info?.simd}`;
    const causes = obstacles.map(explain).map((it) => `${it.title}. ${it.details ?? it.advice}`);
    const lines = [...(info ? [facts(info.dtype, threads), ...info.notes] : []), ...causes];
    return lines.map((line) => `- ${DEVICES[device]}: ${line}`);
  });
  const gpu = adapter && facts(adapter.vendor, adapter.architecture, adapter.description);
  return [
    `Sotto ${version} with ${models.join(" and ")}`,
    "",
    row("", ...results.map(({ device }) => DEVICES[device])),
    row("---", ...results.map(() => "---")),
    ...figures,
    "",
    ...notes,
    `- Cores: ${navigator.hardwareConcurrency}`,
    `- Graphics: ${gpu || "unknown"}`,
    `- Browser: ${navigator.userAgent}`,
  ].join("\n");
}
