// The view that tries a text. It asks the sanitizer after each change, one question at a time.

import { call } from "./api.js";
import { byId, counted, joined } from "./dom.js";
import { Editor } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { onFile } from "./files.js";
import { describe, drawFindings } from "./findings.js";
import { drawFailure, drawModes, drawPolicy, drawResult } from "./panels.js";
import { offerScopes, onScope, scope } from "./scope.js";

const PAUSE_MS = 90;
const RETRY_MS = 3000;
// Reading attachments may take the sanitizer two minutes.
const READING_MS = 130_000;
const input = byId("input");
const editor = new Editor(input, byId("backdrop"));
const tabs = { sent: byId("tab-sent"), returned: byId("tab-returned") };
const caretHint = byId("caret").firstChild;

let reply = null;
// Until its text is edited.
let file;
let view = "sent";
let timer;
let asking = false;
let stale = false;

export const focusText = () => input.focus();
export const rescan = () => changed(0);

/** A result that is on the page still belongs to its text, but the policy may have changed since. */
export function markUnreachable(failure) {
  byId("policy-stale").hidden = !byId("policy").firstChild;
  if (!reply) showFailure(failure);
}

function changed(pause = PAUSE_MS) {
  stale = true;
  byId("result").ariaBusy = "true";
  byId("copy").disabled = true;
  clearTimeout(timer);
  timer = setTimeout(refresh, pause);
}

async function refresh() {
  if (asking || !stale) return;
  [asking, stale] = [true, false];
  const started = performance.now();
  const given = file ? { text: "", file } : { text: input.value.toWellFormed() };
  const patience = file || /base64|inline_?data/i.test(input.value) ? READING_MS : undefined;
  const outcome = await call("preview", { ...given, ...scope() }, patience);
  asking = false;
  if (!outcome.reply) showFailure(outcome);
  if (stale) return refresh();
  if (outcome.reply) show(outcome.reply, performance.now() - started);
  else if (outcome.isDown) timer = setTimeout(rescan, RETRY_MS);
}

function show(fresh, milliseconds) {
  reply = fresh;
  byId("result").ariaBusy = "false";
  // A textarea knows one kind of line break.
  const written = file ? reply.written.map(([text, index]) => [text.replace(/\r\n?/g, "\n"), index]) : reply.written;
  if (file) input.value = joined(written);
  editor.show(written, reply.findings);
  byId("reading").hidden = !reply.is_json;
  byId("timing").textContent = input.value && `${Math.round(milliseconds).toLocaleString("en")} ms`;
  drawResult(reply, view);
  drawFindings(reply, (index) => editor.select(index));
  drawPolicy(reply.policy);
  offerScopes(reply.scopes);
  showCaret();
}

function showFailure(failure) {
  reply = null;
  byId("result").ariaBusy = "false";
  editor.show([], []);
  drawFailure(failure, rescan);
  showCaret();
}

function showCaret() {
  const index = reply ? editor.indexAtCaret() : undefined;
  const lastLine = editor.lastHighlightedLine;
  const hint = lastLine ? `Highlights stop in line ${lastLine.toLocaleString("en")}. Findings lists all.` : "Move the caret into a highlight to see why.";
  const size = input.value && `${counted(input.value.split("\n").length, "line")}. ${hint}`;
  byId("caret").replaceChildren(...(index === undefined ? [size || caretHint] : describe(reply.findings[index])));
  for (const mark of document.querySelectorAll("mark.current")) mark.classList.remove("current");
  for (const mark of document.querySelectorAll(`mark[data-index="${index}"]`)) mark.classList.add("current");
  // Not scrollIntoView, which would also move the page away from the caret.
  const [panel, twin] = [byId("panel"), byId("output").querySelector("mark.current")];
  const offset = twin ? twin.offsetTop - panel.scrollTop : 0;
  if (offset < 0 || (twin && offset + twin.offsetHeight > panel.clientHeight)) {
    panel.scrollTop += offset - panel.clientHeight / 2;
  }
}

function showView(name) {
  view = name;
  for (const [each, tab] of Object.entries(tabs)) {
    tab.ariaSelected = String(each === name);
    tab.tabIndex = each === name ? 0 : -1;
  }
  byId("panel").setAttribute("aria-labelledby", tabs[name].id);
  if (reply) drawResult(reply, view);
  showCaret();
}

function setFile(chosen) {
  file = chosen;
  byId("file-name").hidden = !file;
  byId("file-name").textContent = file?.name ?? "";
}

onScope(changed);
onFile((chosen) => {
  setFile(chosen);
  rescan();
}, showFailure);
input.addEventListener("input", () => {
  setFile();
  changed();
});
document.addEventListener("selectionchange", () => document.activeElement === input && showCaret());

for (const button of document.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => {
    setFile();
    editor.replace(EXAMPLES[button.dataset.example]);
    rescan();
  });
}

for (const [name, tab] of Object.entries(tabs)) {
  const other = name === "sent" ? "returned" : "sent";
  tab.addEventListener("click", () => showView(name));
  tab.addEventListener("keydown", ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    showView(other);
    tabs[other].focus();
  });
}

byId("copy").addEventListener("click", async ({ target }) => {
  try {
    await navigator.clipboard.writeText(joined(reply[view]));
    target.textContent = "Copied";
  } catch {
    // Browsers offer the clipboard only over HTTPS and on loopback.
    target.textContent = "The browser refused";
  }
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    rescan();
  } else if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    input.focus();
  }
});

drawModes();
