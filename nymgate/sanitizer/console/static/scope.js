// The form that says whose request this is.

import { byId } from "./dom.js";

const [form, list] = [byId("scope"), byId("named-scope")];
const fields = [...form.querySelectorAll("input")];

let offered = [];

const labelOf = ({ kind, name }) => `${kind}: ${name}`;
const filledBy = ({ names }, field) => names[field.name]?.[0] ?? "";
const unnamed = () => (fields.some((field) => field.value) ? "custom" : "");

export function scope() {
  const filled = fields.map(({ name, value }) => [name, value.trim() || undefined]);
  const { model, route, provider, ...tenant } = Object.fromEntries(filled);
  return { tenant, model, route, provider };
}

export function offerScopes(scopes) {
  if (JSON.stringify(scopes) === JSON.stringify(offered)) return;
  const chosen = offered.find((each) => labelOf(each) === list.value);
  offered = scopes;
  const custom = Object.assign(new Option("Custom", "custom"), { hidden: true });
  list.replaceChildren(new Option("Anyone", ""), ...scopes.map((each) => new Option(labelOf(each), labelOf(each))), custom);
  const fitting = chosen ? scopes.filter((each) => fields.every((field) => field.value === filledBy(each, field))) : [];
  const same = fitting.find((each) => labelOf(each) === labelOf(chosen));
  const successor = same ?? fitting[0];
  list.value = successor ? labelOf(successor) : unnamed();
  if (chosen && !same) {
    const instead = successor ? ` These names now select "${successor.name}".` : "";
    byId("scope-news").textContent = `The config no longer has the ${chosen.kind.toLowerCase()} "${chosen.name}" for these names.${instead}`;
  }
}

export function onScope(then) {
  form.addEventListener("input", ({ target }) => {
    if (target === list) {
      const chosen = offered[list.selectedIndex - 1] ?? { names: {} };
      for (const field of fields) field.value = filledBy(chosen, field);
    } else {
      list.value = unnamed();
    }
    byId("scope-news").textContent = "";
    then();
  });
}
