// Text reaches the page only as text nodes, so pasted markup stays text.

// Laying out more than this would make typing slow. Scanning and Copy always take the whole text.
const SHOWN_CHARACTERS = 1_000_000;
const SHOWN_MARKS = 5000;

const FAMILIES = [
  ["person", /^PERSON$/],
  ["place", /^(STREET_ADDRESS|LOCATION|ORGANIZATION|GEO_COORDINATES)$/],
  ["contact", /^(EMAIL_ADDRESS|PHONE_NUMBER)$/],
  ["money", /^(CREDIT_CARD|IBAN_CODE|CRYPTO|SWIFT_BIC|CARD_.*)$/],
  ["secret", /^(SECRET|PASSWORD_HASH)$/],
  ["network", /^(IP_ADDRESS|MAC_ADDRESS|URL|INTERNAL_HOST)$/],
];

export const MEANINGS = {
  block: "The whole request is refused",
  redact: "Replaced by the name of its type",
  anonymise: "Replaced by a placeholder, which stays in the answer",
  anonymise_restore: "Replaced by a placeholder, and put back in the answer",
  mask: "Only the last four characters show",
  observe: "Counted, but sent as it is",
  off: "Not looked for",
};

const drawn = new WeakMap();

export const byId = (id) => document.getElementById(id);

export function element(name, className, ...children) {
  const node = document.createElement(name);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export const familyOf = (type) => FAMILIES.find(([, names]) => names.test(type))?.[0] ?? "other";
export const typeChip = (type) => element("span", `type ${familyOf(type)}`, type);
export const modeBadge = (mode) => Object.assign(element("span", `mode ${mode}`, mode), { title: MEANINGS[mode] });
export const number = (count = 0) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const joined = (segments) => segments.map(([text]) => text).join("");
export const notice = (tone, title, text) => element("div", `notice ${tone}`, element("strong", "", title), element("p", "", text));
export const empty = (text) => element("p", "empty", text);
export const lineAt = (text, offset) => text.slice(0, offset).split("\n").length;

export function table(headings, rows) {
  const row = (name, cells) => element("tr", "", ...cells.map((cell) => element(name, "", cell)));
  return element("table", "", element("thead", "", row("th", headings)), element("tbody", "", ...rows.map((cells) => row("td", cells))));
}

/** Leaves the target alone while its data stays the same, so that focus, a selection or an unfolded list survives. */
export function redraw(target, data, children) {
  const key = JSON.stringify(data ?? null);
  if (drawn.get(target) !== key) target.replaceChildren(...children());
  drawn.set(target, key);
}

/** Segments are pairs of text and a finding's index, or null. Returns how many characters fitted, if not all did. */
export function drawSegments(target, segments, findings) {
  const fragment = document.createDocumentFragment();
  let [length, marks, fits] = [0, 0, true];
  for (const [whole, index] of segments) {
    const text = index !== null && ++marks > SHOWN_MARKS ? "" : whole.slice(0, SHOWN_CHARACTERS - length);
    length += text.length;
    if (index === null) {
      fragment.append(text);
    } else if (text) {
      const { entity_type: type, mode, rule } = findings[index];
      const mark = fragment.appendChild(element("mark", `${familyOf(type)} ${mode}`, text));
      mark.dataset.index = index;
      mark.title = `${type} · ${mode} · ${rule}`;
    }
    fits = text.length === whole.length;
    if (!fits) break;
  }
  target.replaceChildren(fragment);
  return fits ? undefined : length;
}
