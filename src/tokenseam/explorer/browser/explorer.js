// Puts the explorer together, with what it says around its drawing.

import { Board, HINT } from "./board.js";
import { search, settings } from "./controls.js";
import { make } from "./dom.js";
import { Editor } from "./editor.js";
import { Kernel } from "./kernel.js";
import { Notebook, shareKeys } from "./notebook.js";

// After this long without a key, the kernel is asked for what it put off.
const REST_MS = 1000;
// An answer that comes sooner than this is not worth a notice.
const PATIENCE_MS = 500;

function render({ model, el }) {
  const removal = new AbortController();
  const kernel = new Kernel(model, removal.signal);
  const [host, root, hideStaticCopy] = [make("div"), make("div.ts-explorer"), make("style")];
  // In the page's own tree, each frame would make JupyterLab restyle all of its elements.
  host.attachShadow({ mode: "open" }).append(make("style", kernel.get("_setup").styles), root);
  el.append(hideStaticCopy, host);
  // A click anywhere in the explorer keeps the keys from the notebook.
  root.tabIndex = -1;

  const notebook = new Notebook(kernel, model, removal.signal);
  const editor = new Editor(kernel);
  const { tokenizers, options } = settings(kernel);
  const { field, history, found } = search(kernel, (text) => editor.insert(text));
  const board = new Board(kernel, catchUp);
  shareKeys(host, removal.signal, (isRedo) => {
    if (field.matches(":focus")) history.undo(isRedo);
    else if (!root.querySelector(".ts-field:focus")) editor.history.undo(isRedo);
  });
  root.innerHTML = kernel.get("_setup").root;
  root.firstChild.append(board.element, pickDetails(kernel, board), board.notes);
  root.prepend(
    editor.box,
    make("div.ts-controls", make("label", "Sample", editor.list), ...tokenizers, field),
    make("div.ts-controls", ...options),
    errorList(kernel),
    waitingNotice(kernel, root, () => notebook.keepUndrawnText()),
    found,
  );

  let restTimer;
  let caughtUpFrame;

  function catchUp() {
    const { number, is_whole } = kernel.get("_packed_frame");
    const isPutOff = !is_whole || kernel.get("_static_copy_name");
    if (!isPutOff || number === caughtUpFrame) return;
    caughtUpFrame = number;
    notebook.catchUp();
  }

  kernel.watch(["_packed_frame"], () => {
    board.showFrame(kernel.get("_packed_frame"), editor.caret);
    clearTimeout(restTimer);
    restTimer = setTimeout(catchUp, REST_MS);
  });
  kernel.watch(["_pick", "_answered"], () => board.showPick());
  kernel.watch(["_static_copy_name"], () => {
    const name = kernel.get("_static_copy_name");
    hideStaticCopy.textContent = name && `.${name}{display:none}`;
  });
  // The user may be about to save, or to keep the kernel busy with another cell.
  host.addEventListener("focusout", catchUp);
  host.addEventListener("pointerleave", catchUp);
  addEventListener("pointerdown", catchUp, { capture: true, signal: removal.signal });

  return () => {
    clearTimeout(restTimer);
    removal.abort();
    board.remove();
  };
}

function errorList(kernel) {
  const element = make("div", { role: "alert" });
  kernel.watch(["_errors"], () => {
    element.replaceChildren(...kernel.get("_errors").map((error) => make("div.ts-error", error)));
  });
  return element;
}

/** Says so, and fades all that may be out of date, while the kernel has not answered the user. */
function waitingNotice(kernel, root, onWaiting) {
  const element = make("div.ts-status", { role: "status" });
  const notice = make("span", "Waiting for the kernel. It is busy or has stopped.");
  let timer, answered;
  const show = (isStale) => {
    root.classList.toggle("ts-stale", isStale);
    element.replaceChildren(...(isStale ? [notice] : []));
    if (isStale) onWaiting();
  };
  kernel.watch(["_events", "_answered"], () => {
    // A kernel that is answering is not stuck, even if the keys keep ahead of it.
    if (answered !== kernel.get("_answered")) timer = clearTimeout(timer);
    else if (notice.isConnected) onWaiting();
    answered = kernel.get("_answered");
    if (kernel.unanswered.every((event) => event.name === "catch up")) show(false);
    else timer ??= setTimeout(show, PATIENCE_MS, true);
  });
  return element;
}

function pickDetails(kernel, board) {
  const element = make("div.ts-details", { ariaLive: "polite" });
  kernel.watch(["_details"], () => {
    const { markup, tokens } = kernel.get("_details") ?? {};
    element.innerHTML = markup ?? `<div class="ts-hint">${HINT}</div>`;
    for (const built of element.querySelectorAll(".ts-built")) {
      built.classList.toggle("ts-picked", tokens.includes(Number(built.dataset.token)));
    }
    board.revealWithLines(element);
  });
  return element;
}

export default { render };
