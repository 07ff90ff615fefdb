// The text box, and the settings under it.

import { make } from "./dom.js";

export class Controls {
  #kernel;

  constructor(kernel) {
    this.#kernel = kernel;
    this.textBox = Object.assign(make("textarea"), {
      rows: 3,
      spellcheck: false,
      ariaLabel: "Text",
      placeholder: "Type some text, or choose a sample language.",
      oninput: () => kernel.tell("text", sendable(this.textBox.value)),
    });
    this.search = Object.assign(make("input", "ts-field"), {
      type: "search",
      dir: "auto",
      spellcheck: false,
      ariaLabel: "Search the vocabularies",
      placeholder: "Search the vocabularies",
      oninput: () => kernel.tell("search", sendable(this.search.value)),
    });
    this.sample = Object.assign(make("select"), {
      title: kernel.get("_samples").note,
      onchange: () => kernel.tell("sample", this.sample.value),
    });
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
      this.textBox,
      make(
        "div",
        "ts-bar",
        label("", "Sample", this.sample),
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
    const traits = ["text", "shown", "add_special_tokens", "split_special_tokens", "max_tokens"];
    kernel.watch([...traits, "_samples", "_found", "_answered"], () => this.#show());
  }

  /** The caret's position in code points, or `Infinity` if the text box is not being typed in. */
  get caret() {
    const box = this.textBox;
    return box.matches(":focus") ? [...box.value.slice(0, box.selectionStart)].length : Infinity;
  }

  /** Put a text at the caret. */
  insert(text) {
    this.textBox.focus({ preventScroll: true });
    // Unlike setting the value, this can be undone with Ctrl+Z.
    document.execCommand("insertText", false, text);
  }

  /** Show the kernel's values, unless the user is ahead of it. */
  #show() {
    const kernel = this.#kernel;
    const isFirstTime = !this.sample.length;
    if (kernel.unanswered.some((event) => !event.wants_reply) && !isFirstTime) return;
    // A text box turns every line ending into a line feed. Setting its value moves the caret.
    const text = kernel.get("text").replace(/\r\n?/g, "\n");
    if (this.textBox.value !== text) this.textBox.value = text;
    const { query } = kernel.get("_found");
    if (this.search.value !== query) this.search.value = query;

    const { names, chosen } = kernel.get("_samples");
    if (this.sample.length !== names.length) {
      this.sample.replaceChildren(...names.map((name) => new Option(name)));
    }
    if (this.sample.value !== chosen) this.sample.value = chosen;
    for (const [i, name] of kernel.get("_setup").names.entries()) {
      this.shown[i].checked = kernel.get("shown").includes(name);
    }
    this.addSpecial.checked = kernel.get("add_special_tokens");
    this.splitSpecial.checked = kernel.get("split_special_tokens") === true;
    if (!this.maxTokens.matches(":focus")) this.maxTokens.value = kernel.get("max_tokens") ?? "";
  }
}

/** Replace lone surrogates, which can be pasted but have no UTF-8 form. */
function sendable(text) {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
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
