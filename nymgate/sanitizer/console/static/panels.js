// Draws a reply's result and its policy.

import { MEANINGS, byId, counted, drawSegments, element, empty, joined, lineAt, modeBadge, notice, redraw, typeChip } from "./dom.js";

// Of a longer stretch without a finding, such as a picture's base64, only the ends are shown.
const LONGEST_STRETCH = 20_000;
const SHOWN_END = 1000;

export function drawFailure({ title, message, isDown }, onRetry) {
  const failure = notice("stop", title, message);
  if (isDown) failure.appendChild(element("button", "primary", "Try again")).addEventListener("click", onRetry);
  redraw(byId("notices"), [title, message], () => [failure]);
  byId("output").replaceChildren();
  byId("findings").replaceChildren(empty("The text was not scanned."));
  byId("status").textContent = "Not scanned.";
  byId("timing").textContent = "";
  byId("picture").hidden = byId("note").hidden = byId("count").hidden = byId("copy").disabled = true;
  byId("policy-stale").hidden = !byId("policy").firstChild;
}

export function drawResult(reply, view) {
  const { blocked, findings, withheld_media: withheld, not_json: notJson } = reply;
  const text = joined(reply[view]);
  const shown = reply[view].map(shortened);
  const fits = drawSegments(byId("output"), shown, findings) === undefined && joined(shown) === text;
  byId("picture").hidden = !reply.picture || view !== "sent";
  const picture = reply.picture && { src: `data:image/png;base64,${reply.picture}`, alt: "The picture, painted over" };
  byId("picture").replaceChildren(picture ? Object.assign(element("img"), picture) : "");
  const notices = [];
  if (blocked) {
    const culprit = findings.find(({ mode }) => mode === "block");
    const title = `${blocked.rule ? "Blocked" : "Refused"}: the provider gets nothing`;
    notices.push(notice("stop", title, `${blocked.message}${culprit ? ` The first is in line ${culprit.line}.` : ""}`));
    notices[0].append(element("code", "", blocked.code));
  } else if (!text && !reply.picture) {
    notices.push(empty(view === "sent" ? "The sanitized text appears here as you type." : "The restored text appears here."));
  }
  if (notJson) {
    notices.push(notice("warn", "Not valid JSON; read as text", `${notJson} So its fields and attachments are not treated as a request's.`));
  }
  if (withheld && !blocked) {
    notices.push(notice("", `${counted(withheld, "attachment")} withheld`, "It cannot be read, so a notice takes its place."));
  }
  if (!fits) notices.push(notice("", "Only parts are shown", "All of the text was scanned, and Copy takes all of it."));
  redraw(byId("notices"), notices.map((each) => each.textContent), () => notices);
  byId("copy").disabled = !text || byId("result").ariaBusy === "true";
  byId("note").hidden = !(text && reply.note && view === "sent");
  byId("note").querySelector("p").textContent = reply.note;
  byId("status").textContent = blocked ? "Nothing is sent." : text && (view === "sent" ? summary(findings) : roundTrip(reply));
}

function shortened([text, index]) {
  if (index !== null || text.length <= LONGEST_STRETCH) return [text, index];
  const gap = `\n[… ${counted(text.length - 2 * SHOWN_END, "character")} with no finding …]\n`;
  return [text.slice(0, SHOWN_END) + gap + text.slice(-SHOWN_END), null];
}

function summary(findings) {
  const observed = findings.filter(({ mode }) => mode === "observe").length;
  const hidden = findings.length - observed;
  const parts = [hidden && `${counted(hidden, "value")} hidden.`, observed && `${counted(observed, "value")} observed, and sent unchanged.`];
  return parts.filter(Boolean).join(" ") || "Nothing found.";
}

function roundTrip({ findings, written, returned }) {
  const [before, after] = [joined(written), joined(returned)];
  if (before === after) return "If the provider repeats it, you get exactly your text.";
  let offset = 0;
  while (before[offset] === after[offset]) offset++;
  let end = 0;
  const finding = findings[written.find(([text]) => (end += text.length) > offset)?.[1]];
  const cause = finding && finding.mode !== "anonymise_restore" && `${finding.mode} does not put ${finding.entity_type} back`;
  const shown = (text) => `“${text.slice(offset, offset + 24).split("\n")[0]}”`;
  return `It first differs from your text in line ${lineAt(before, offset)}: ${cause || `${shown(before)} comes back as ${shown(after)}`}.`;
}

export function drawModes() {
  const fact = ([mode, meaning]) => element("div", "", element("dt", "", modeBadge(mode)), element("dd", "", meaning));
  byId("modes").replaceChildren(...Object.entries(MEANINGS).map(fact));
}

export function drawPolicy(policy) {
  const { base, rules, groups, settings } = policy;
  const fact = ([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value));
  byId("policy-stale").hidden = true;
  byId("layers").replaceChildren(...[base, ...rules].map((name) => element("span", "tag layer", name)));
  redraw(byId("policy"), policy, () => [...groups.map(drawGroup), element("dl", "", ...Object.entries(settings).map(fact))]);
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
