// The benchmark page's chart: a bar for each workload, from a ratio of 1, on a logarithmic axis.
const [WIDTH, LABELS, ROW, TOP] = [720, 130, 24, 44];
const TICKS = [0.25, 0.5, 1, 2, 4, 8];

const xOf = (ratio) => Math.round(LABELS + ((WIDTH - LABELS - 20) * Math.log2(ratio / 0.2)) / Math.log2(12 / 0.2));
const text = (x, y, anchor, content) => `<text x="${x}" y="${y}" text-anchor="${anchor}">${content}</text>`;

/** An SVG image of `[name, ratio]` pairs. */
export function chart(title, ratios) {
  const bottom = TOP + ROW * ratios.length;
  const ticks = TICKS.flatMap((tick) => [
    `<path d="M${xOf(tick)} ${TOP}V${bottom}" stroke="${tick === 1 ? "#444" : "#ddd"}"/>`,
    text(xOf(tick), bottom + 18, "middle", `${tick}×`),
  ]);
  const bars = ratios.flatMap(([name, ratio], row) => {
    const [y, from, to] = [TOP + ROW * row, xOf(1), xOf(ratio)];
    const box = `x="${Math.min(from, to)}" y="${y + 4}" width="${Math.abs(to - from)}" height="${ROW - 8}"`;
    return [
      text(LABELS - 10, y + 16, "end", name),
      `<rect ${box} fill="${ratio < 1 ? "#c2571a" : "#2166ac"}"/>`,
      text(Math.max(from, to) + 6, y + 16, "start", ratio.toFixed(2)),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" font-family="sans-serif" font-size="13" role="img">`,
    `<title>${title}</title>`,
    `<rect width="100%" height="100%" fill="#fff"/>`,
    text(WIDTH / 2, 24, "middle", title),
    ...ticks,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
