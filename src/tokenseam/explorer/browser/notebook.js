// Lives with the notebook around the explorer: shares the keys, and keeps the static copy current.

import { make } from "./dom.js";

// With Ctrl or ⌘, these keys edit text. Enter would run the cell, which makes a new explorer.
const EDITING_KEYS = /^([acvx]|Arrow.*|Home|End|Backspace|Delete|Insert|Enter)$/i;

export class Notebook {
  #kernel;
  #context;
  #isSaving = false;
  #isSavedUndrawn = false;

  constructor(kernel, model, signal) {
    this.#kernel = kernel;
    // Only JupyterLab and Jupyter Notebook have a context with a document in it.
    const context = model.widget_manager?.context;
    if (context?.model) this.#context = context;
    const followSave = (_, state) => this.#followSave(state);
    this.#context?.saveState.connect(followSave);
    signal.addEventListener("abort", () => this.#context?.saveState.disconnect(followSave));
  }

  /** Have the kernel send what it put off while keys were coming. */
  catchUp() {
    const place = (copy) => {
      if (!this.#undrawn) replace(this.#staleCopies(), copy);
      this.#saveAgainIfDrawn();
    };
    // A page that was reloaded no longer knows which output the kernel's own updates are for.
    this.#kernel.tell("catch up", this.#isBehind, this.#isBehind && place);
  }

  /** Put a text that the kernel has not answered in place of the drawing of an older one. */
  keepUndrawnText() {
    if (this.#undrawn) this.#keepText(this.#undrawn.text);
  }

  get #undrawn() {
    return this.#kernel.latest("text", null);
  }

  /** Whether a static copy shows something other than the present text. */
  get #isBehind() {
    return (this.#undrawn ? this.#copies() : this.#staleCopies()).length > 0;
  }

  /** A save cannot wait for the kernel. It gets the text alone, and is repeated with the drawing. */
  #followSave(state) {
    this.#isSaving = state === "started";
    if (this.#isSaving) {
      this.#isSavedUndrawn = this.#isBehind;
      if (!this.#isSavedUndrawn) return;
      this.#keepText(this.#undrawn?.text ?? this.#kernel.get("text"));
      this.catchUp();
    } else if (state === "completed") {
      this.#saveAgainIfDrawn();
    }
  }

  #saveAgainIfDrawn() {
    // JupyterLab takes two saves that overlap for a conflict with the file on disk.
    if (!this.#isSavedUndrawn || this.#isSaving || this.#isBehind) return;
    this.#isSavedUndrawn = false;
    this.#context.save();
  }

  #keepText(typed) {
    const name = this.#kernel.get("_static_copy_name");
    const notice = "The kernel had not drawn this text yet:";
    const text = make("pre.mathjax_ignore.tex2jax_ignore", typed);
    const data = {
      "text/html": make(`div.${name}`, notice, text).outerHTML,
      "text/plain": `${notice}\n${typed}`,
    };
    replace(this.#copies(), { data, metadata: { [name]: -1 } });
  }

  /** The outputs that are static copies, each with the number of the frame that it shows. */
  #copies() {
    const name = this.#kernel.get("_static_copy_name");
    const copies = [];
    for (const { outputs } of this.#context?.model.cells ?? []) {
      for (let index = 0; index < (outputs?.length ?? 0); index++) {
        const frame = outputs.get(index).metadata[name];
        if (frame !== undefined) copies.push({ outputs, index, frame });
      }
    }
    return copies;
  }

  #staleCopies() {
    return this.#copies().filter(({ frame }) => frame < this.#kernel.get("_packed_frame").number);
  }
}

function replace(copies, content) {
  const output = { output_type: "display_data", ...content };
  for (const { outputs, index } of copies) outputs.set(index, output);
}

/** Give the notebook its shortcuts, such as Ctrl+S, but no key that edits or runs its cells. */
export function shareKeys(host, signal, undo) {
  // JupyterLab takes its keys at the document, on their way down. The window comes before that.
  const early = { capture: true, signal };
  addEventListener("keydown", (event) => {
    if (!event.composedPath().includes(host)) return;
    const key = shortcutOf(event);
    host.toggleAttribute("data-lm-suppress-shortcuts", !key);
    if (key !== "Z" && key !== "Y") return;
    swallow(event);
    undo(key === "Y" || event.shiftKey);
  }, early);
  // The Undo of the browser's menus goes to the field that was last edited, wherever the focus is.
  addEventListener("beforeinput", (event) => {
    const hasFocus = host.matches(":focus-within");
    if (!/^history/.test(event.inputType)) return;
    if (hasFocus || event.composedPath().includes(host)) swallow(event);
    if (hasFocus) undo(event.inputType === "historyRedo");
  }, early);
  // Other hosts take keys on their way up.
  host.addEventListener("keydown", (event) => {
    if (!shortcutOf(event)) event.stopPropagation();
  });
}

/** The key that is pressed with Ctrl or ⌘, unless the browser is to edit text with it. */
function shortcutOf({ key, keyCode, ctrlKey, metaKey, altKey }) {
  // Under a Hebrew or Russian layout, only `keyCode` has the Latin letter that shortcuts go by.
  const name = keyCode >= 65 && keyCode <= 90 ? String.fromCharCode(keyCode) : key;
  // Windows reports AltGr, which types characters, as Ctrl with Alt.
  return (ctrlKey || metaKey) && !altKey && !EDITING_KEYS.test(name) ? name : null;
}

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}
