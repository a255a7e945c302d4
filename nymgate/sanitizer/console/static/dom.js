// Text reaches the page only as text nodes, so pasted markup stays text.

// Laying out more than this would make typing slow. Scanning and Copy always take the whole text.
export const SHOWN_CHARACTERS = 100_000;

const FAMILIES = [
  ["person", /^PERSON$/],
  ["place", /^(STREET_ADDRESS|LOCATION|ORGANIZATION|GEO_COORDINATES)$/],
  ["contact", /^(EMAIL_ADDRESS|PHONE_NUMBER)$/],
  ["money", /^(CREDIT_CARD|IBAN_CODE|CRYPTO|SWIFT_BIC|CARD_.*)$/],
  ["secret", /^(SECRET|PASSWORD_HASH)$/],
  ["network", /^(IP_ADDRESS|MAC_ADDRESS|URL|INTERNAL_HOST)$/],
];

const MEANINGS = {
  block: "The request is refused",
  redact: "Replaced by the type alone",
  anonymise: "Replaced, and not put back",
  anonymise_restore: "Replaced, and put back in the answer",
  mask: "Only the last four characters show",
  observe: "Reported, but sent as it is",
  off: "Sent as it is",
};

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
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const joined = (segments) => segments.map(([text]) => text).join("");

/** Segments are pairs of text and a finding's index, or null. Returns whether all of them fitted. */
export function drawSegments(target, segments, findings) {
  const fragment = document.createDocumentFragment();
  let room = SHOWN_CHARACTERS;
  for (const [whole, index] of segments) {
    const text = whole.slice(0, room);
    room -= whole.length;
    if (index === null) {
      fragment.append(text);
    } else {
      const { entity_type: type, mode, rule } = findings[index];
      const mark = fragment.appendChild(element("mark", `${familyOf(type)} ${mode}`, text));
      mark.dataset.index = index;
      mark.title = `${type} · ${mode} · ${rule}`;
    }
    if (room < 0) break;
  }
  target.replaceChildren(fragment);
  return room >= 0;
}
