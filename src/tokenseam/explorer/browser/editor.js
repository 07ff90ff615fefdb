// The text box and its list of texts. Each text has its own caret and its own undo.

import { make } from "./dom.js";

const MOST_STEPS = 500;

/** The undo of one text. A browser's own is the whole page's, and leads on into the cells' code. */
export class History {
  #field;
  #past = [];
  #future = [];
  #left;
  #typing;

  constructor(field, value = "") {
    this.#field = field;
    this.#left = { value, start: value.length, end: value.length, scrollTop: 0 };
  }

  /** Call it before an edit. Keys that type or delete one word in one place are one step. */
  record({ inputType = "", data, isComposing } = {}) {
    if (isComposing) return;
    const state = this.#read();
    const place = inputType.endsWith("Forward") ? state.start : state.value.length - state.end;
    const typing = /^(insertText|deleteContent)/.test(inputType) && `${inputType} ${place}`;
    const goesOn = typing && typing === this.#typing && state.start === state.end && data !== " ";
    if (!goesOn) this.#past = [...this.#past.slice(-MOST_STEPS), state];
    this.#typing = typing;
    this.#future = [];
  }

  undo(isRedo) {
    const [from, to] = isRedo ? [this.#future, this.#past] : [this.#past, this.#future];
    if (!from.length) return;
    to.push(this.#read());
    this.#write(from.pop());
    this.#field.dispatchEvent(new Event("input"));
  }

  /** Give the field to another text, as that was left. */
  handOver(other) {
    this.#left = this.#read();
    other.#write(other.#left);
  }

  #read() {
    const { value, selectionStart: start, selectionEnd: end, scrollTop } = this.#field;
    return { value, start, end, scrollTop };
  }

  #write({ value, start, end, scrollTop }) {
    Object.assign(this.#field, { value, selectionStart: start, selectionEnd: end, scrollTop });
    this.#typing = null;
  }
}

export class Editor {
  #kernel;
  #histories = new Map();
  #name;

  constructor(kernel) {
    this.#kernel = kernel;
    this.box = make("textarea", {
      rows: 3,
      spellcheck: false,
      ariaLabel: "Text",
      placeholder: "Type some text, or choose a sample language.",
      onbeforeinput: (event) => this.history.record(event),
      oninput: () => this.#followEdit(),
    });
    this.box.addEventListener("compositionstart", () => this.history.record());
    this.list = make("select", {
      title: kernel.get("_setup").note,
      onchange: () => this.#tell(this.list.value, this.#texts.kept[this.list.value]),
    });
    this.history = new History(this.box);
    kernel.watch(["text", "_texts", "_events", "_answered"], () => this.#show());
  }

  /** The caret's position in code points, or `Infinity` if the box is not being typed in. */
  get caret() {
    const { box } = this;
    return box.matches(":focus") ? [...box.value.slice(0, box.selectionStart)].length : Infinity;
  }

  /** Put a text at the caret. */
  insert(text) {
    const { box } = this;
    box.focus({ preventScroll: true });
    this.history.record();
    box.setRangeText(text, box.selectionStart, box.selectionEnd, "end");
    this.#followEdit();
  }

  /** The texts as the kernel will have them when it has caught up. */
  get #texts() {
    const { chosen, kept } = this.#kernel.get("_texts");
    const texts = { chosen, kept: { ...kept, [chosen]: this.#kernel.get("text") } };
    for (const { name, value } of this.#kernel.unanswered) {
      if (name === "text") texts.kept[texts.chosen = value.name] = value.text;
    }
    return texts;
  }

  #isSample(name) {
    return this.#kernel.get("_setup").samples.includes(name);
  }

  /** A sample stays as it is. The edit goes to a new copy, which takes over its undo. */
  #followEdit() {
    if (this.#isSample(this.#name)) {
      const opening = `${this.#name} (edited`;
      const copies = Object.keys(this.#texts.kept).filter((name) => name.startsWith(opening));
      this.#histories.delete(this.#name);
      this.#name = copies.length ? `${opening} ${copies.length + 1})` : `${opening})`;
      this.#histories.set(this.#name, this.history);
    }
    // A lone surrogate can be pasted, but has no UTF-8 form.
    this.#tell(this.#name, this.box.value.toWellFormed());
  }

  #tell(name, text) {
    this.#kernel.tell("text", { name, text });
    this.#show();
  }

  #show() {
    const { chosen, kept } = this.#texts;
    // A text box turns every line ending into a line feed.
    const text = kept[chosen].replace(/\r\n?/g, "\n");
    if (chosen !== this.#name) {
      const history = this.#histories.get(chosen) ?? new History(this.box, text);
      this.#histories.set(chosen, history);
      this.history.handOver(history);
      [this.#name, this.history] = [chosen, history];
    }
    if (this.box.value.toWellFormed() !== text) {
      this.history.record();
      this.box.value = text;
    }
    const names = Object.keys(kept);
    if (this.list.length !== names.length) {
      names.sort((a, b) => this.#isSample(a) - this.#isSample(b));
      this.list.replaceChildren(...names.map((name) => new Option(name)));
    }
    if (this.list.value !== chosen) this.list.value = chosen;
  }
}
