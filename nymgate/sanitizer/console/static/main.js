// Asks the sanitizer after each change, one question at a time. All state is in these variables.

import { byId, counted, joined } from "./dom.js";
import { Editor } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { describe, drawFailure, drawFindings, drawPolicy, drawResult } from "./panels.js";

const PAUSE_MS = 90;
const authHeader = document.documentElement.dataset.authHeader;
const credentialName = authHeader === "authorization" ? "Bearer token" : "Shared secret";
const [input, scopeForm, namedScope] = ["input", "scope", "named-scope"].map(byId);
const editor = new Editor(input, byId("backdrop"));
const tabs = { sent: byId("tab-sent"), returned: byId("tab-returned") };
const caretHint = byId("caret").firstChild;

let credential = "";
let reply = null;
let view = "sent";
let scopes = [];
let drawnPolicy = "";
let timer;
let asking = false;
let stale = false;

function changed(pause = PAUSE_MS) {
  stale = true;
  byId("result").ariaBusy = "true";
  clearTimeout(timer);
  timer = setTimeout(refresh, pause);
}

async function refresh() {
  if (asking || !stale) return;
  [asking, stale] = [true, false];
  const started = performance.now();
  const outcome = await ask();
  asking = false;
  if (stale) return refresh();
  reply = outcome.reply;
  editor.show(reply?.written ?? [], reply?.findings ?? []);
  if (reply) draw(performance.now() - started);
  else drawFailure(outcome.title, outcome.message);
  showCaret();
  byId("result").ariaBusy = "false";
}

async function ask() {
  const locked = { title: "Locked", message: `Enter the sanitizer's ${credentialName.toLowerCase()} above.` };
  if (authHeader && !credential) return locked;
  const filled = [...new FormData(scopeForm)].map(([name, value]) => [name, value.trim() || undefined]);
  const { model, route, provider, ...tenant } = Object.fromEntries(filled);
  const headers = authHeader ? { [authHeader]: authHeader === "authorization" ? `Bearer ${credential}` : credential } : {};
  const body = JSON.stringify({ text: input.value.toWellFormed(), tenant, model, route, provider });
  try {
    const response = await fetch("console/preview", { method: "POST", headers, body });
    if (response.status === 401) {
      lock(`That ${credentialName.toLowerCase()} is wrong.`);
      return locked;
    }
    const answer = await response.json();
    return response.ok ? { reply: answer } : { title: "Not scanned", message: answer.error.message };
  } catch {
    return { title: "Not scanned", message: "The sanitizer did not answer. Press Ctrl+Enter to try again." };
  }
}

function draw(milliseconds) {
  byId("reading").hidden = !reply.is_json;
  byId("timing").textContent = input.value && `${Math.round(milliseconds).toLocaleString("en")} ms`;
  drawResult(reply, view);
  drawFindings(reply, (index) => editor.select(index));
  // Left alone while it stays the same, so that an unfolded list stays open.
  const policy = JSON.stringify([reply.policy, reply.scopes]);
  if (policy !== drawnPolicy) {
    drawnPolicy = policy;
    drawPolicy(reply.policy);
    offerScopes(reply.scopes);
  }
}

function offerScopes(offered) {
  const chosen = namedScope.value;
  const custom = Object.assign(new Option("Custom", "custom"), { hidden: true });
  scopes = offered;
  const options = scopes.map(({ kind, name }) => new Option(`${kind}: ${name}`));
  namedScope.replaceChildren(new Option("Anyone", ""), ...options, custom);
  namedScope.value = chosen;
}

function showCaret() {
  const index = reply ? editor.indexAtCaret() : undefined;
  const size = input.value && `${counted(input.value.split("\n").length, "line")}. Move the caret into a highlight to see why.`;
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

function lock(hint) {
  credential = "";
  byId("auth").hidden = false;
  byId("credential-label").textContent = credentialName;
  if (hint) byId("auth-hint").textContent = hint;
  byId("auth").classList.toggle("wrong", Boolean(hint));
  byId("credential").focus();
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

byId("auth").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = byId("credential").value.trim();
  byId("credential").value = "";
  if (!/^[ -~]+$/.test(typed)) return lock("A header can only carry printable ASCII.");
  credential = typed;
  byId("auth").hidden = true;
  input.focus();
  changed(0);
});

scopeForm.addEventListener("input", ({ target }) => {
  if (target === namedScope) {
    const names = scopes[namedScope.selectedIndex - 1]?.names ?? {};
    for (const field of scopeForm.querySelectorAll("input")) field.value = names[field.name]?.[0] ?? "";
  } else {
    namedScope.value = [...new FormData(scopeForm).values()].some(Boolean) ? "custom" : "";
  }
  changed();
});

input.addEventListener("input", () => changed());
document.addEventListener("selectionchange", () => document.activeElement === input && showCaret());

for (const button of document.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => {
    input.value = EXAMPLES[button.dataset.example];
    input.setSelectionRange(0, 0);
    input.dispatchEvent(new Event("input"));
    input.focus();
    changed(0);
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
    changed(0);
  } else if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    input.focus();
  }
});

if (authHeader) lock();
else input.focus();
changed(0);
