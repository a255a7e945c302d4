// Takes a file that is dropped on the page or chosen.

import { byId } from "./dom.js";

// The sanitizer refuses this much and says so. The rest of a larger file need not be loaded for that.
const MOST_BYTES = 8 * 1024 * 1024;

const holdsFiles = (event) => event.dataTransfer.types.includes("Files");

/** `then` gets `{ name, data }`, with the data in base64. */
export function onFile(then, onFault) {
  function take(file) {
    if (!file) return;
    const reader = new FileReader();
    reader.onload = () => then({ name: file.name.toWellFormed(), data: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => onFault({ title: "The browser could not open this", message: "Drop one file, not a folder." });
    reader.readAsDataURL(file.slice(0, MOST_BYTES));
  }

  const chooser = byId("chooser");
  byId("open").addEventListener("click", () => chooser.click());
  chooser.addEventListener("change", () => {
    take(chooser.files[0]);
    chooser.value = "";
  });
  // Anywhere on the page, since the browser would otherwise leave it to show the file.
  document.addEventListener("dragover", (event) => holdsFiles(event) && event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    location.hash = "";
    take(event.dataTransfer.files[0]);
  });
  byId("input").addEventListener("paste", ({ clipboardData }) => {
    if (!clipboardData.types.includes("text/plain")) take(clipboardData.files[0]);
  });
}
