// The settings under the text box, and the search of the vocabularies.

import { make } from "./dom.js";
import { History } from "./editor.js";

/** The tokenizers and the options. Each control follows the trait that it sets. */
export function settings(kernel) {
  const checkBox = (trait, isOn, valueOf) => {
    const box = make("input", { type: "checkbox" });
    box.onchange = () => kernel.tell(trait, valueOf(box.checked));
    kernel.watch([trait, "_answered"], () => box.checked = isOn(kernel.latest(trait)));
    return box;
  };
  const { names } = kernel.get("_setup");
  const ticked = () => names.filter((_, i) => shown[i].checked);
  const shown = names.map((name) => checkBox("shown", (all) => all.includes(name), ticked));
  const add = checkBox("add_special_tokens", Boolean, Boolean);
  // Unticked, it leaves the choice to each tokenizer.
  const split = checkBox("split_special_tokens", Boolean, (isChecked) => isChecked || null);

  const most = make("input.ts-field", { type: "number", min: 1, placeholder: "all" });
  most.onchange = () => kernel.tell("max_tokens", most.value ? Number(most.value) : null);
  most.onblur = () => most.value = kernel.latest("max_tokens") ?? "";
  kernel.watch(["max_tokens", "_answered"], () => most.matches(":focus") || most.onblur());

  const onclick = () => kernel.tell("page", null, download);
  const label = (title, ...children) => make("label", { title }, ...children);
  return {
    tokenizers: names.map((name, i) => label("", shown[i], name)),
    options: [
      label("Put tokens such as [CLS] around the text", add, "Add special tokens"),
      label("Read typed special tokens as plain text", split, "Split special tokens"),
      label("How many tokens of each row to draw", "Max tokens", most),
      make("button", { type: "button", onclick }, "Save as HTML"),
    ],
  };
}

/** The search field, its undo, and the tokens found. Clicking one passes its text to `insert`. */
export function search(kernel, insert) {
  const field = make("input.ts-field", {
    type: "search",
    dir: "auto",
    spellcheck: false,
    ariaLabel: "Search the vocabularies",
    placeholder: "Search the vocabularies",
    onbeforeinput: (event) => history.record(event),
    oninput: () => kernel.tell("search", field.value.toWellFormed(), show),
  });
  const [history, found] = [new History(field), make("div.ts-found")];
  const show = (markup) => found.innerHTML = markup;
  found.onclick = ({ target }) => {
    const button = target.closest("button:enabled");
    if (button) insert(JSON.parse(button.value));
  };
  kernel.watch(["shown"], () => field.value && field.oninput());
  return { field, history, found };
}

function download(page) {
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  make("a", { href, download: "tokens.html" }).click();
  // The browser may read it only after it has asked where to save.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
