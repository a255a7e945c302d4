// The Activity view: the record added up, and the latest requests.

import { call, repeat } from "./api.js";
import { chart } from "./chart.js";
import { byId, counted, element, empty, familyOf, notice, number, redraw, table, typeChip } from "./dom.js";

const LIVE_MS = 1500;
const PATIENCE_MS = 60_000;
const KINDS = {
  request: ["Requests", "Requests that reached the sanitizer"],
  hidden: ["Hidden", "Values that the provider did not get"],
  observed: ["Observed", "Values that were found, and sent as they were"],
  refused: ["Refused", "Requests that were not sent"],
  withheld: ["Withheld", "Attachments replaced by a notice"],
  unrestored: ["Unrestored", "Altered or unknown placeholders in answers"],
  reported: ["Reported", "Values pointed out through Presidio's paths or /detect"],
  hidden_in_answer: ["Hidden in answers", "The provider's own values that the caller did not get"],
  observed_in_answer: ["Observed in answers", "The provider's own values, delivered as they were"],
  refused_in_answer: ["Answers not scanned", "Answers that could not be scanned"],
};
const ALWAYS_SHOWN = ["request", "hidden", "observed", "refused", "withheld", "unrestored"];

let tenant = {};
let asked = 0;

const nameOf = (names) => Object.entries(names).map(([part, name]) => `${part} ${name}`).join(", ") || "No tenant";

export const refreshActivity = repeat(async () => {
  if (byId("activity").hidden) return;
  const turn = ++asked;
  const outcome = await call("activity", { hours: Number(byId("span").value), tenant }, PATIENCE_MS);
  if (turn !== asked) return outcome;
  const { reply } = outcome;
  byId("activity").classList.toggle("stale", !reply);
  byId("live").textContent = reply ? "Live" : "Not current";
  const news = reply ? newsOf(reply) : [["stop", outcome.title, outcome.message]];
  redraw(byId("activity-notices"), news, () => news.map((each) => notice(...each)));
  if (reply) draw(reply);
  return outcome;
}, LIVE_MS);

function newsOf({ retention_days: days, unreadable }) {
  return [
    !days && ["warn", "Nothing is being recorded", "sanitizer.activity_retention_days is 0."],
    unreadable && ["", `${counted(unreadable, "count")} left out`, "They were stored under another placeholder key."],
  ].filter(Boolean);
}

function draw({ summary, latest, since, until, more_tenants: moreTenants }) {
  const { totals, hours, tenants, types } = summary;
  const kinds = Object.keys(KINDS).filter((kind) => ALWAYS_SHOWN.includes(kind) || totals[kind]);
  redraw(byId("totals"), totals, () => kinds.map((kind) => total(kind, totals[kind])));
  redraw(byId("chart"), [hours, since], () => chart(hours, since, until));
  redraw(byId("by-tenant"), [tenants, moreTenants], () => [
    breakdown("Tenant", tenants, ["request", "hidden", "observed", "refused"], tenantButton),
    ...(moreTenants ? [empty(`nymgate report lists the other ${counted(moreTenants, "tenant")}.`)] : []),
  ]);
  const reported = totals.reported ? ["reported"] : [];
  redraw(byId("by-type"), types, () => [breakdown("Type", types, ["hidden", "observed", "refused", ...reported], typeChip)]);
  redraw(byId("latest"), latest, () =>
    latest.length ? latest.map(request) : [empty("No request yet. Send one through the gateway, and it appears here.")],
  );
}

function total(kind, count) {
  const [name, meaning] = KINDS[kind];
  return element("div", `card total ${count ? kind : ""}`, element("h3", "", name), element("strong", "", number(count)), element("p", "", meaning));
}

function breakdown(title, lines, kinds, drawName) {
  const counting = lines.filter(({ counts }) => kinds.some((kind) => counts[kind]));
  if (!counting.length) return empty("Nothing in this time.");
  const rows = counting.map(({ of, counts }) => [drawName(of), ...kinds.map((kind) => element("span", counts[kind] ? "some" : "", number(counts[kind])))]);
  return table([title, ...kinds.map((kind) => KINDS[kind][0])], rows);
}

function tenantButton(names) {
  if (!Object.keys(names).length) return nameOf(names);
  const button = element("button", "tenant", nameOf(names));
  button.addEventListener("click", () => showTenant(names));
  return button;
}

function showTenant(names) {
  tenant = names;
  byId("only-tenant").hidden = !Object.keys(names).length;
  byId("only-tenant").textContent = `${nameOf(names)} ×`;
  refreshActivity();
}

function request({ time, tenant: names, model, happened }) {
  const when = element("time", "", new Date(time * 1000).toLocaleTimeString("en-GB"));
  when.title = new Date(time * 1000).toLocaleString("en-GB");
  const who = element("div", "who", model && element("strong", "", model), Object.keys(names).length && element("span", "", nameOf(names)));
  const what = happened.length ? happened.map(outcome) : [element("span", "aside", "Nothing found")];
  return element("li", "", when, who, element("div", "outcomes", ...what));
}

function outcome([[kind, type, , rule, code], count, placeholders]) {
  const label = element("span", `kind ${kind}`, code ? "refused" : `${number(count)} ${kind}`);
  const why = code && (rule ? `by ${rule}` : code);
  const marks = placeholders.map((placeholder) => element("mark", familyOf(type), placeholder));
  const subject = type ? typeChip(type) : !code && element("span", "aside", count === 1 ? "attachment" : "attachments");
  return element("div", "chips", label, subject, why && element("span", "aside", why), ...marks);
}

byId("span").addEventListener("input", refreshActivity);
byId("only-tenant").addEventListener("click", () => showTenant({}));
