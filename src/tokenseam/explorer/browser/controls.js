// The settings under the text box, and the search of the vocabularies.

import { make } from "./dom.js";
import { History, sendable } from "./editor.js";

const INSERT_HINT = "Click to put it into the text.";

export class Controls {
  #kernel;

  constructor(kernel, editor) {
    this.#kernel = kernel;
    this.search = Object.assign(make("input", "ts-field"), {
      type: "search",
      dir: "auto",
      spellcheck: false,
      ariaLabel: "Search the vocabularies",
      placeholder: "Search the vocabularies",
      onbeforeinput: (event) => this.searchHistory.record(event),
      oninput: () => kernel.tell("search", sendable(this.search.value)),
    });
    this.searchHistory = new History(this.search);
    const { names } = kernel.get("_setup");
    const tellShown = () => kernel.tell("shown", names.filter((_, i) => this.shown[i].checked));
    this.shown = names.map(() => checkBox(tellShown));
    this.addSpecial = checkBox((checked) => kernel.tell("add_special_tokens", checked));
    // Unticked, it leaves the choice to each tokenizer.
    this.splitSpecial = checkBox((checked) => kernel.tell("split_special_tokens", checked || null));
    this.maxTokens = Object.assign(make("input", "ts-field"), {
      type: "number",
      min: 1,
      placeholder: "all",
      onblur: () => this.#show(),
      onchange: () => {
        const { value } = this.maxTokens;
        kernel.tell("max_tokens", value ? Number(value) : null);
      },
    });
    const save = Object.assign(make("button", "", "Save as HTML"), {
      type: "button",
      onclick: async () => download("tokens.html", await kernel.ask("page")),
    });

    this.element = make(
      "div",
      "",
      editor.box,
      make(
        "div",
        "ts-bar",
        label("", "Sample", editor.list),
        ...names.map((name, i) => label("", this.shown[i], name)),
        this.search,
      ),
      make(
        "div",
        "ts-bar",
        label("Put tokens such as [CLS] around the text", this.addSpecial, "Add special tokens"),
        label("Read typed special tokens as plain text", this.splitSpecial, "Split special tokens"),
        label("How many tokens of each row to draw", "Max tokens", this.maxTokens),
        save,
      ),
    );
    const traits = ["shown", "add_special_tokens", "split_special_tokens", "max_tokens"];
    kernel.watch([...traits, "_found", "_answered"], () => this.#show());
  }

  #show() {
    const kernel = this.#kernel;
    const query = kernel.latest("search", kernel.get("_found").query);
    if (sendable(this.search.value) !== query) this.search.value = query;
    for (const [i, name] of kernel.get("_setup").names.entries()) {
      this.shown[i].checked = kernel.latest("shown").includes(name);
    }
    this.addSpecial.checked = kernel.latest("add_special_tokens");
    this.splitSpecial.checked = kernel.latest("split_special_tokens") === true;
    if (!this.maxTokens.matches(":focus")) this.maxTokens.value = kernel.latest("max_tokens") ?? "";
  }
}

/** The tokens that the search found. Clicking one passes its text to `insert`. */
export function foundTokens(kernel, insert) {
  const element = make("div", "ts-found");
  const button = ({ id, spelling, piece, text }) =>
    Object.assign(make("button", "", make("bdi", "", spelling), " ", make("small", "", id)), {
      type: "button",
      disabled: text === null,
      title: `${piece}\n${text === null ? "Part of a character cannot be typed." : INSERT_HINT}`,
      onclick: () => insert(text),
    });
  const row = ({ name, summary, tokens }) =>
    make(
      "div",
      "",
      make("div", "ts-hint", make("b", "", name), ` · ${summary}`),
      ...tokens.map(button),
    );
  kernel.watch(["_found"], () => element.replaceChildren(...kernel.get("_found").rows.map(row)));
  return element;
}

function checkBox(onChange) {
  const box = Object.assign(make("input"), { type: "checkbox" });
  box.onchange = () => onChange(box.checked);
  return box;
}

function label(title, ...children) {
  return Object.assign(make("label", "", ...children), { title });
}

function download(name, page) {
  if (page === null) return;
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  Object.assign(make("a"), { href, download: name }).click();
  // The browser may read it only after it has asked where to save.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
