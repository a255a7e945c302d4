// Calls the sanitizer. The credential lives here, and nowhere that outlasts the page.

import { byId } from "./dom.js";

const PATIENCE_MS = 8000;
const LONGEST_REST_MS = 15_000;
const CHARACTERS_PER_MS = 50;

let header = "";
let credential = "";

const credentialName = () => (header === "authorization" ? "Bearer token" : "Shared secret");

/** Resolves to `{ reply }`, or to `{ title, message }` with `isDown` if another try may help. */
export async function call(name, question = {}, patience = PATIENCE_MS) {
  const body = JSON.stringify(question);
  const [usedHeader, used] = [header, credential];
  const headers = used ? { [header]: header === "authorization" ? `Bearer ${used}` : used } : {};
  const signal = AbortSignal.timeout(patience + Math.ceil(body.length / CHARACTERS_PER_MS));
  try {
    const response = await fetch(`console/${name}`, { method: "POST", headers, body, signal });
    if (response.status === 401) {
      // Asked for each time, since a restart may have changed the kind of auth.
      const wanted = (await (await fetch("console/auth", { signal })).json()).header;
      if (used === credential) lock(wanted, Boolean(used) && wanted === usedHeader);
      return { title: "Locked", message: `Enter the sanitizer's ${credentialName().toLowerCase()} above.` };
    }
    const answer = await response.json();
    if (!response.ok) return { title: "The sanitizer could not do this", message: answer.error.message, isDown: response.status >= 500 };
    byId("auth").hidden = true;
    return { reply: answer };
  } catch {
    const title = `The sanitizer did not answer${signal.aborted ? " in time" : ""}`;
    return { title, message: "This page keeps trying.", isDown: true };
  }
}

function lock(wanted, wasWrong) {
  if (!byId("auth").hidden && wanted === header && !wasWrong) return;
  [header, credential] = [wanted, ""];
  byId("auth").hidden = false;
  byId("credential-label").textContent = credentialName();
  showHint(wasWrong && `That ${credentialName().toLowerCase()} is wrong.`);
  byId("credential").focus();
}

function showHint(fault) {
  byId("auth-hint").textContent = fault || "It stays in this tab's memory, until you reload or leave.";
  byId("auth").classList.toggle("wrong", Boolean(fault));
}

export function onCredential(then) {
  byId("auth").addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = byId("credential").value.trim();
    byId("credential").value = "";
    if (!/^[ -~]+$/.test(typed)) return showHint("A header can only carry printable ASCII.");
    credential = typed;
    byId("auth").hidden = true;
    then();
  });
}

/** Runs `step` again after each pause, while the page is in sight. Returns a function that runs it at once. */
export function repeat(step, pause) {
  let timer;
  async function run() {
    clearTimeout(timer);
    if (document.hidden) return;
    const started = performance.now();
    const outcome = await step();
    // An answer that took long to work out is not asked for again at once.
    const rest = outcome?.reply ? Math.min(10 * (performance.now() - started), LONGEST_REST_MS) : 0;
    clearTimeout(timer);
    timer = setTimeout(run, Math.max(pause, rest));
  }
  document.addEventListener("visibilitychange", run);
  return run;
}
