import { show } from "./figures.js";

const [OURS, THEIRS] = ["#1a7f64", "#6e7b8b"];
const [WIDTH, LEFT, BAR, LONGEST] = [720, 130, 20, 480];

/** An SVG bar chart of `groups`, each `{ title, bars: [[label, value]] }` with ours first. All share one scale. */
export function chart(groups) {
  const scale = LONGEST / Math.max(...groups.flatMap(({ bars }) => bars.map(([, value]) => value)));
  let y = 8;
  const shapes = groups.flatMap(({ title, bars }) => [
    `<text x="12" y="${(y += 28) - 8}" font-weight="bold">${title}</text>`,
    ...bars.map(([label, value], at) => {
      const [top, length] = [(y += BAR) - BAR, Math.round(value * scale)];
      return (
        `<text x="${LEFT - 8}" y="${top + 13}" text-anchor="end">${label}</text>` +
        `<rect x="${LEFT}" y="${top}" width="${length}" height="${BAR - 4}" fill="${at === 0 ? OURS : THEIRS}"/>` +
        `<text x="${LEFT + length + 6}" y="${top + 13}">${show(value)}</text>`
      );
    }),
  ]);
  const size = `width="${WIDTH}" height="${y + 12}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13">\n<rect ${size} fill="#fff"/>\n${shapes.join("\n")}\n</svg>\n`;
}
