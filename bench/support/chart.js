import { show } from "./figures.js";

const COLOURS = { hustle: "#1a7f64", floor: "#c9ced4" };
const [WIDTH, LEFT, BAR, LONGEST] = [720, 96, 20, 520];

/** Throughput as an SVG bar chart. Each workload has a scale of its own. */
export function chart(results) {
  let y = 8;
  const shapes = results.flatMap(({ title, medians }) => {
    const scale = LONGEST / Math.max(...Object.values(medians));
    const heading = `<text x="12" y="${(y += 28) - 8}" font-weight="bold">${title}</text>`;
    const bars = Object.entries(medians).map(([stack, value]) => {
      const [top, length] = [(y += BAR) - BAR, Math.round(value * scale)];
      return (
        `<text x="${LEFT - 8}" y="${top + 13}" text-anchor="end">${stack}</text>` +
        `<rect x="${LEFT}" y="${top}" width="${length}" height="${BAR - 4}" fill="${COLOURS[stack] ?? "#6e7b8b"}"/>` +
        `<text x="${LEFT + length + 6}" y="${top + 13}">${show(value)}/s</text>`
      );
    });
    return [heading, ...bars];
  });
  const size = `width="${WIDTH}" height="${y + 12}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13">\n<rect ${size} fill="#fff"/>\n${shapes.join("\n")}\n</svg>\n`;
}
