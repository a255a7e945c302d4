// A plain textarea, over a copy of its text that carries the highlights.

import { drawSegments, lineAt } from "./dom.js";

export class Editor {
  #input;
  #backdrop;
  #text = "";
  #findings = [];
  // In UTF-16 units, as a textarea counts. They come from the lengths of segments, never from the server's offsets.
  #ranges = [];
  // Set while some values lie too far into the text to be highlighted.
  lastHighlightedLine;

  constructor(input, backdrop) {
    this.#input = input;
    this.#backdrop = backdrop;
    input.addEventListener("input", () => this.#follow());
    input.addEventListener("scroll", () => this.#align());
    new ResizeObserver(() => this.#align()).observe(input);
  }

  show(segments, findings) {
    this.#text = this.#input.value;
    this.#findings = findings;
    this.#ranges = [];
    let start = 0;
    for (const [text, index] of segments) {
      if (index !== null) this.#ranges.push({ start, end: start + text.length, index });
      start += text.length;
    }
    this.#draw();
  }

  /** As if typed, so that Ctrl+Z brings the old text back. Assigning to `value` would forget it. */
  replace(text) {
    this.#input.focus();
    this.#input.select();
    document.execCommand(text ? "insertText" : "delete", false, text);
    this.#input.setSelectionRange(0, 0);
    this.#input.scrollTop = 0;
  }

  indexAtCaret() {
    const { selectionStart, selectionEnd } = this.#input;
    return this.#ranges.find(({ start, end }) => start <= selectionStart && selectionEnd <= end)?.index;
  }

  select(index) {
    const range = this.#ranges.find((each) => each.index === index);
    if (!range) return;
    // A textarea scrolls to a caret when it gets focus, but not to a selection.
    this.#input.blur();
    this.#input.setSelectionRange(range.start, range.start);
    this.#input.focus();
    this.#input.setSelectionRange(range.start, range.end);
  }

  /** Moves the highlights with an edit, so that they do not flicker until the next reply. */
  #follow() {
    const [before, after] = [this.#text, this.#input.value];
    const shortest = Math.min(before.length, after.length);
    let head = 0;
    while (head < shortest && before[head] === after[head]) head++;
    let tail = 0;
    while (tail < shortest - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
    const shift = after.length - before.length;
    this.#ranges = this.#ranges
      .filter(({ start, end }) => end <= head || start >= before.length - tail)
      .map((range) => (range.end <= head ? range : { ...range, start: range.start + shift, end: range.end + shift }));
    this.#text = after;
    this.#draw();
  }

  #draw() {
    const end = drawSegments(this.#backdrop, this.#segments(), this.#findings);
    this.lastHighlightedLine = end < this.#ranges.at(-1)?.end ? lineAt(this.#text, end) : undefined;
    this.#align();
  }

  *#segments() {
    let position = 0;
    for (const { start, end, index } of this.#ranges) {
      yield [this.#text.slice(position, start), null];
      yield [this.#text.slice(start, end), index];
      position = end;
    }
    // The rest of the last word decides where its line breaks.
    yield [this.#text.slice(position, position + 200), null];
  }

  #align() {
    const scrollbar = this.#input.offsetWidth - this.#input.clientWidth;
    this.#backdrop.style.right = `${scrollbar}px`;
    this.#backdrop.style.translate = `0 ${-this.#input.scrollTop}px`;
  }
}
