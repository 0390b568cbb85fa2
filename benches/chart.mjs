// Draws the ratios to Transformers.js as the chart in docs/performance.md.

const PEER = "transformers";
const SERIES = [
  { row: `q8 ×1 to ${PEER}`, label: "Relaxed SIMD", colour: "#1f6fd0" },
  { row: `q8 ×1 plain to ${PEER}`, label: "Plain SIMD128", colour: "#9cc3f0" },
];
const MODELS = { Transcription: "whisper-tiny", "Language model": "SmolLM2-135M" };
const [WIDTH, LEFT, RIGHT, TOP, BAR, GAP] = [720, 210, 60, 70, 16, 12];

/** @type {(x: number, y: number, words: string, more?: string) => string} */
const text = (x, y, words, more = "") => `<text x="${x}" y="${y}" ${more}>${words}</text>`;
/** @type {(x: number, y: number, width: number, height: number, fill: string) => string} */
const box = (x, y, width, height, fill) =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="${fill}"/>`;

/**
 * @param {Record<string, import("./run.mjs").Table>} tables
 * @returns {string} SVG.
 */
export function chart(tables) {
  const groups = Object.entries(MODELS).flatMap(([title, model]) => {
    const ratios = tables[`${title}, times as good as a peer`] ?? {};
    const columns = Object.keys(ratios[SERIES[0].row] ?? {}).filter((name) =>
      /clip|\/s/.test(name),
    );
    return columns.map((column) => ({
      name: `${model}, ${column.replace(/, ms| tokens\/s/, "")}`,
      values: SERIES.map(({ row }) => ratios[row]?.[column] ?? 0),
    }));
  });
  const unit = (WIDTH - LEFT - RIGHT) / Math.max(1, ...groups.flatMap(({ values }) => values));
  const step = SERIES.length * BAR + GAP;
  const [bottom, even] = [TOP + groups.length * step, Math.round(LEFT + unit)];
  const title = "Times as fast as Transformers.js, at q8 on one thread";
  const bars = groups.flatMap(({ name, values }, group) => [
    text(LEFT - 10, TOP + group * step + BAR + 4, name, 'text-anchor="end"'),
    ...values.flatMap((value, series) => {
      const [y, length] = [TOP + group * step + series * BAR, Math.round(value * unit)];
      const label = text(LEFT + length + 6, y + BAR - 4, value.toFixed(1));
      return [box(LEFT, y, length, BAR - 2, SERIES[series].colour), label];
    }),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 24}" font-family="sans-serif" font-size="13" fill="#222">`,
    `<title>${title}</title>`,
    box(0, 0, WIDTH, bottom + 24, "#fff"),
    text(LEFT, 24, title, 'font-size="15" font-weight="bold"'),
    ...SERIES.flatMap(({ label, colour }, series) => [
      box(LEFT + 140 * series, 39, 12, 12, colour),
      text(LEFT + 140 * series + 18, 50, label),
    ]),
    ...bars,
    box(even, TOP - 6, 1, bottom - TOP + 4, "#222"),
    text(even, bottom + 14, "Transformers.js", 'text-anchor="middle"'),
    "</svg>\n",
  ].join("\n");
}
