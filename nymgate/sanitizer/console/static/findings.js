// Draws the table of findings.

import { byId, counted, element, empty, modeBadge, table, typeChip } from "./dom.js";

const ROWS_AT_ONCE = 200;
const SHOWN_VALUE = 200;

export function describe({ entity_type: type, mode, rule }) {
  return [typeChip(type), modeBadge(mode), element("span", "", `by ${rule}`)];
}

/** One row for each value, with those that block the request first. `onPick` gets the index of its next occurrence. */
export function drawFindings({ findings, written, sent, blocked }, onPick) {
  byId("count").hidden = !findings.length;
  byId("count").textContent = findings.length.toLocaleString("en");
  if (!findings.length) {
    byId("findings").replaceChildren(empty(blocked ? "The text was not scanned." : "No findings."));
    return;
  }
  const [values, shown] = [written, sent].map((segments) => new Map(segments.map(([text, index]) => [index, text])));
  const byValue = Map.groupBy(findings.keys(), (index) => `${findings[index].entity_type} ${values.get(index) ?? index}`);
  const blocks = ([index]) => findings[index].mode === "block";
  const waiting = [...byValue.values()].sort((one, other) => blocks(other) - blocks(one));

  function row(indexes) {
    const finding = findings[indexes[0]];
    const value = element("button", "value", values.get(indexes[0])?.slice(0, SHOWN_VALUE) ?? "in an attachment");
    value.title = blocked ? "" : `The provider gets ${(shown.get(indexes[0]) ?? finding.placeholder ?? "").slice(0, SHOWN_VALUE)}`;
    let turn = 0;
    value.addEventListener("click", () => onPick(indexes[turn++ % indexes.length]));
    const times = indexes.length > 1 && element("span", "times", `×${indexes.length}`);
    const cells = [element("div", "", value, times), String(finding.line), typeChip(finding.entity_type), modeBadge(finding.mode), finding.rule];
    return element("tr", "", ...cells.map((cell) => element("td", "", cell)));
  }

  const list = table(["Value", "Line", "Type", "Mode", "Rule"], []);
  const more = element("button", "more");
  function addRows() {
    list.tBodies[0].append(...waiting.splice(0, ROWS_AT_ONCE).map(row));
    more.hidden = !waiting.length;
    more.textContent = `Show more: ${counted(waiting.length, "value")} left`;
  }
  more.addEventListener("click", addRows);
  addRows();
  byId("findings").replaceChildren(list, more);
}
