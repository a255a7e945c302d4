// Switches between the two views, and watches the sanitizer and its config for both.

import { refreshActivity } from "./activity.js";
import { call, onCredential, repeat } from "./api.js";
import { byId, element, notice, redraw } from "./dom.js";
import { focusText, markUnreachable, rescan } from "./trial.js";

const WATCH_MS = 2000;

let revision;

const watch = repeat(async () => {
  const outcome = await call("status");
  const status = outcome.reply;
  if (!status) markUnreachable(outcome);
  else if (status.revision !== revision) rescan();
  revision = status?.revision;
  redraw(byId("alerts"), status, () => (status ? alerts(status) : []));
}, WATCH_MS);

function alerts({ problems, observing }) {
  const shown = [];
  if (problems.length) {
    const rejected = notice("stop", "The config file was rejected", "The last valid one stays in force, and is shown here.");
    rejected.append(...problems.map((problem) => element("p", "", element("code", "", problem))));
    shown.push(rejected);
  }
  if (observing.length) {
    const where = observing.map((name) => (name === "policy" ? "the base policy" : `the profile ${name}`)).join(" and ");
    shown.push(notice("warn", "Observing only", `Under ${where}, values are counted and sent to the provider as they are.`));
  }
  return shown;
}

function showView() {
  const wanted = location.hash === "#activity" ? "activity" : "trial";
  for (const link of document.querySelectorAll("nav a")) {
    byId(link.dataset.view).hidden = link.dataset.view !== wanted;
    link.ariaCurrent = link.dataset.view === wanted ? "page" : null;
  }
  if (wanted === "activity") refreshActivity();
  else focusText();
}

onCredential(() => {
  showView();
  watch();
});
addEventListener("hashchange", showView);
showView();
watch();
