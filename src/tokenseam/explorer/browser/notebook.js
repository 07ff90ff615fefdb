// Lives with the notebook around the explorer: shares the keys, and keeps the static copy current.

import { make } from "./dom.js";

// How long a typed text may go undrawn before the static copy says so.
const UNDRAWN_MS = 500;
// How long saving the notebook waits for the static copy, since the kernel may never answer.
const SAVE_PATIENCE_MS = 2000;
// With Ctrl or ⌘, these keys edit text.
const EDITING_KEYS = /^([acvxyz]|Arrow.*|Home|End|Backspace|Delete|Insert)$/i;

export class Notebook {
  #kernel;
  #host;
  #document;
  #isReplaying = false;
  #undrawnTimer;

  /** `host` is the element that has the explorer in its shadow tree. */
  constructor(kernel, model, host, signal) {
    this.#kernel = kernel;
    this.#host = host;
    // Only JupyterLab and Jupyter Notebook have this.
    this.#document = model.widget_manager?.context?.model;
    host.parentElement.tabIndex = -1;
    // JupyterLab takes its keys at the document, on their way down. The window comes before that.
    addEventListener("keydown", (event) => this.#route(event), { capture: true, signal });
    // It would also cancel an undo in a text field, which it takes for an undo in the notebook.
    addEventListener("beforeinput", (event) => {
      if (event.composedPath().includes(host)) event.stopPropagation();
    }, { capture: true, signal });
    // Other hosts take keys on their way up.
    host.addEventListener("keydown", (event) => {
      if (!isForNotebook(event)) event.stopPropagation();
    });
    kernel.watch(["_events"], () => {
      clearTimeout(this.#undrawnTimer);
      this.#undrawnTimer = setTimeout(() => this.#keepUndrawnText(), UNDRAWN_MS);
    });
  }

  /** Have the kernel send what it put off while keys were coming. */
  async catchUp() {
    await this.#kernel.ask("catch up");
    // A page that was reloaded no longer knows which output the kernel's updates are for.
    if (!this.#staleCopies().length) return;
    const output = await this.#kernel.ask("static copy");
    if (this.#kernel.pending("text")) return;
    for (const { outputs, index } of this.#staleCopies()) outputs.set(index, output);
  }

  /** Put a text that the kernel has not drawn in place of the drawing of an older one. */
  #keepUndrawnText() {
    const typed = this.#kernel.pending("text");
    if (!typed) return;
    const name = this.#kernel.get("_static_copy_name");
    const notice = "The kernel had not drawn this text yet:";
    const text = make("pre", "mathjax_ignore tex2jax_ignore", typed.value);
    const output = {
      output_type: "display_data",
      data: {
        "text/html": make("div", name, notice, text).outerHTML,
        "text/plain": `${notice}\n${typed.value}`,
      },
      metadata: { [name]: -1 },
    };
    for (const { outputs, index } of this.#copies()) outputs.set(index, output);
  }

  /** The outputs that are static copies, each with the number of the frame that it shows. */
  #copies() {
    const name = this.#kernel.get("_static_copy_name");
    const copies = [];
    for (const { outputs } of this.#document?.cells ?? []) {
      for (let index = 0; index < (outputs?.length ?? 0); index++) {
        const frame = outputs.get(index).metadata[name];
        if (frame !== undefined) copies.push({ outputs, index, frame });
      }
    }
    return copies;
  }

  #staleCopies() {
    return this.#copies().filter(({ frame }) => frame < this.#kernel.get("_frame").number);
  }

  #route(event) {
    if (!event.composedPath().includes(this.#host)) return;
    this.#host.toggleAttribute("data-lm-suppress-shortcuts", !isForNotebook(event));
    if (!isForNotebook(event) || !this.#document) return;
    // JupyterLab runs no cell while a text field has the focus.
    if (event.key === "Enter") this.#host.parentElement.focus({ preventScroll: true });
    const isBehind = this.#kernel.unanswered.length || this.#staleCopies().length;
    if (event.key.toLowerCase() === "s" && isBehind && !this.#isReplaying) this.#saveLater(event);
  }

  /** Hold back the key that saves the notebook until the static copy shows the present text. */
  async #saveLater(event) {
    event.preventDefault();
    event.stopPropagation();
    const replay = () => {
      this.#isReplaying = true;
      this.#host.dispatchEvent(new KeyboardEvent("keydown", event));
      this.#isReplaying = false;
    };
    const timer = setTimeout(replay, SAVE_PATIENCE_MS);
    await this.catchUp();
    clearTimeout(timer);
    replay();
  }
}

/** Whether a key is the notebook's, as Shift+Enter and Ctrl+S are. */
function isForNotebook({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  if (key === "Enter") return shiftKey || ctrlKey || metaKey || altKey;
  // Windows reports AltGr, which types characters, as Ctrl with Alt.
  return (ctrlKey || metaKey) && !altKey && !EDITING_KEYS.test(key);
}
