// Stacked bars over time, by the hour or by the day of the reader's time zone.

import { element, number } from "./dom.js";

const SERIES = { hidden: "values hidden", observed: "values observed", refused: "requests refused" };
const HOUR = 3600;
const LABELS = 6;

const heightOf = (counts) => Object.keys(SERIES).reduce((sum, kind) => sum + (counts[kind] ?? 0), 0);

export function chart(hours, since, until) {
  const byDay = until - since > 48 * HOUR;
  const format = new Intl.DateTimeFormat("en-GB", byDay ? { day: "numeric", month: "short" } : { timeStyle: "short" });
  const recorded = new Map(hours.map((line) => [line.of, line.counts]));
  const periods = [];
  for (let hour = since; hour < until; hour += HOUR) {
    const label = format.format(hour * 1000);
    if (!byDay || periods.at(-1)?.label !== label) periods.push({ label, counts: {} });
    const { counts } = periods.at(-1);
    for (const [kind, count] of Object.entries(recorded.get(hour) ?? {})) counts[kind] = (counts[kind] ?? 0) + count;
  }
  const top = roundedUp(Math.max(...periods.map(({ counts }) => heightOf(counts))));
  const every = Math.ceil(periods.length / LABELS);
  const bars = periods.map((period, index) => bar(period, top, (periods.length - 1 - index) % every === 0));
  const scale = element("div", "scale", ...[top, top / 2, 0].map((mark) => element("span", "", number(mark))));
  return [scale, element("div", "bars", ...bars)];
}

function bar({ label, counts }, top, isLabelled) {
  const kinds = Object.keys(SERIES).filter((kind) => counts[kind]);
  const parts = kinds.map((kind) => {
    const part = element("div", `part ${kind}`);
    part.style.height = `${(100 * counts[kind]) / top}%`;
    return part;
  });
  const column = element("div", "bar", ...parts, isLabelled && element("span", "", label));
  const facts = [`${number(counts.request)} requests`, ...kinds.map((kind) => `${number(counts[kind])} ${SERIES[kind]}`)];
  column.role = "img";
  column.title = `${label}: ${facts.join(", ")}`;
  return column;
}

/** To a round number that has a whole half. */
function roundedUp(most) {
  const step = Math.max(2, 10 ** Math.floor(Math.log10(most)));
  return Math.max(2, Math.ceil(most / step) * step);
}
