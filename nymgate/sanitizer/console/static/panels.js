// Draws a reply: the result, the findings and the policy.

import { SHOWN_CHARACTERS, byId, counted, drawSegments, element, joined, modeBadge, typeChip } from "./dom.js";

const SHOWN_ROWS = 200;
const SHOWN_VALUE = 200;

const notice = (tone, title, text) => element("div", `notice ${tone}`, element("strong", "", title), element("p", "", text));
const empty = (text) => element("p", "empty", text);

export function drawFailure(title, message) {
  byId("notices").replaceChildren(notice("stop", title, message));
  byId("output").replaceChildren();
  byId("findings").replaceChildren(empty("The text was not scanned."));
  byId("status").textContent = title;
  byId("timing").textContent = "";
  byId("note").hidden = byId("count").hidden = byId("copy").disabled = true;
}

export function drawResult(reply, view) {
  const { blocked, findings, withheld_media: withheld } = reply;
  const text = joined(reply[view]);
  const notices = [];
  const fits = drawSegments(byId("output"), reply[view], findings);
  if (blocked) {
    const title = `${blocked.rule ? "Blocked" : "Refused"}: the provider gets nothing`;
    notices.push(notice("stop", title, blocked.message));
    notices[0].append(element("code", "", blocked.code));
  } else if (!text) {
    notices.push(empty(view === "sent" ? "The masked text appears here as you type." : "The restored text appears here."));
  }
  if (withheld && !blocked) {
    notices.push(notice("", `${counted(withheld, "attachment")} withheld`, "Media cannot be screened, so a notice takes its place."));
  }
  if (!fits) {
    const shown = `The first ${counted(SHOWN_CHARACTERS, "character")} are shown`;
    notices.push(notice("", shown, "All of the text was scanned, and Copy takes all of it."));
  }
  byId("notices").replaceChildren(...notices);
  byId("copy").disabled = !text;
  byId("note").hidden = !(text && reply.note && view === "sent");
  byId("note").querySelector("p").textContent = reply.note;
  byId("status").textContent = blocked ? "Nothing is sent." : text && summary(reply, view);
}

function summary({ findings, written, returned }, view) {
  if (view === "returned") {
    const same = joined(written) === joined(returned);
    return `If the provider repeats it, you get ${same ? "exactly your text" : "this, which differs from your text"}.`;
  }
  const left = findings.filter(({ mode }) => mode === "observe").length;
  if (!findings.length) return "Nothing found.";
  return `${counted(findings.length - left, "value")} hidden${left ? `, ${left} only observed` : ""}.`;
}

export function describe({ entity_type: type, mode, rule }) {
  return [typeChip(type), modeBadge(mode), element("span", "", `by ${rule}`)];
}

/** One row for each value. `onPick` gets the index of its next occurrence. */
export function drawFindings({ findings, written, sent, blocked }, onPick) {
  byId("count").hidden = !findings.length;
  byId("count").textContent = findings.length.toLocaleString("en");
  if (!findings.length) {
    byId("findings").replaceChildren(empty(blocked ? "The text was not scanned." : "No findings."));
    return;
  }
  const [values, shown] = [written, sent].map((segments) => new Map(segments.map(([text, index]) => [index, text])));
  const rows = new Map();
  findings.forEach((finding, index) => {
    const key = `${finding.entity_type} ${values.get(index) ?? index}`;
    if (!rows.has(key)) rows.set(key, []);
    rows.get(key).push(index);
  });
  const body = element("tbody");
  for (const indexes of [...rows.values()].slice(0, SHOWN_ROWS)) {
    const finding = findings[indexes[0]];
    const value = element("button", "value", values.get(indexes[0])?.slice(0, SHOWN_VALUE) ?? `line ${finding.line}`);
    value.title = blocked ? "" : `The provider gets ${(shown.get(indexes[0]) ?? finding.placeholder ?? "").slice(0, SHOWN_VALUE)}`;
    let turn = 0;
    value.addEventListener("click", () => onPick(indexes[turn++ % indexes.length]));
    const times = indexes.length > 1 && element("span", "times", `×${indexes.length}`);
    const cells = [element("div", "", value, times), typeChip(finding.entity_type), modeBadge(finding.mode), finding.rule];
    body.append(element("tr", "", ...cells.map((cell) => element("td", "", cell))));
  }
  const head = element("tr", "", ...["Value", "Type", "Mode", "Rule"].map((name) => element("th", "", name)));
  const more = rows.size > SHOWN_ROWS ? [empty(`And ${counted(rows.size - SHOWN_ROWS, "more value")}.`)] : [];
  byId("findings").replaceChildren(element("table", "", element("thead", "", head), body), ...more);
}

export function drawPolicy({ base, rules, groups, settings }) {
  byId("layers").replaceChildren(...[base, ...rules].map((name) => element("span", "tag layer", name)));
  const facts = Object.entries(settings).map(([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value)));
  byId("policy").replaceChildren(...groups.map(drawGroup), element("dl", "", ...facts));
}

function drawGroup({ mode, rule, details, types, national_ids: national }) {
  const chips = element("div", "chips", ...types.map(typeChip));
  if (national.length) {
    const label = element("summary", "", counted(national.length, "national type"));
    chips.append(element("details", "", label, element("div", "chips", ...national.map(typeChip))));
  }
  if (details.length) chips.append(element("span", "aside", details.join(", ")));
  return element("div", `group ${mode}`, element("h3", "", modeBadge(mode)), chips, element("span", "aside", rule));
}
