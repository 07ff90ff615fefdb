// Puts the explorer together.

import { Board } from "./board.js";
import { Controls } from "./controls.js";
import { make, setText } from "./dom.js";
import { Editor } from "./editor.js";
import { Kernel } from "./kernel.js";
import { Notebook, shareKeys } from "./notebook.js";
import { detailsPanel, errorsPanel, foundPanel, statusPanel } from "./panels.js";

// After this long without a key, the kernel is asked for what it put off.
const REST_MS = 1000;

function render({ model, el }) {
  const kernel = new Kernel(model);
  const removal = new AbortController();
  const [host, root, hideStaticCopy] = [make("div"), make("div", "ts-explorer"), make("style")];
  // In the page's own tree, each frame would make JupyterLab restyle all of its elements.
  host.attachShadow({ mode: "open" }).append(make("style", "", kernel.get("_setup").styles), root);
  el.append(hideStaticCopy, host);
  // A click anywhere in the explorer keeps the keys from the notebook.
  root.tabIndex = -1;

  const notebook = new Notebook(kernel, model, host, removal.signal);
  const editor = new Editor(kernel);
  const controls = new Controls(kernel, editor);
  const board = new Board(kernel, catchUp);
  shareKeys(host, notebook, removal.signal, (isRedo) => {
    if (controls.search.matches(":focus")) controls.searchHistory.undo(isRedo);
    else if (!controls.maxTokens.matches(":focus")) editor.history.undo(isRedo);
  });
  root.innerHTML = kernel.get("_setup").root;
  root.firstChild.append(board.element, detailsPanel(kernel, board), board.notes);
  root.prepend(
    controls.element,
    errorsPanel(kernel),
    statusPanel(kernel, root),
    foundPanel(kernel, (text) => editor.insert(text)),
  );

  let restTimer;
  let caughtUpFrame;

  function catchUp() {
    const { number } = kernel.get("_frame");
    const isPutOff = board.isPartial || kernel.get("_static_copy_name");
    if (!isPutOff || number === caughtUpFrame) return;
    caughtUpFrame = number;
    notebook.catchUp();
  }

  kernel.watch(["_frame"], () => {
    board.showFrame(kernel.get("_frame"), editor.caret);
    clearTimeout(restTimer);
    restTimer = setTimeout(catchUp, REST_MS);
  });
  kernel.watch(["_pick", "_answered"], () => board.showPick());
  kernel.watch(["_static_copy_name"], () => {
    const name = kernel.get("_static_copy_name");
    setText(hideStaticCopy, name && `.${name}{display:none}`);
  });
  // The user may be about to save, or to keep the kernel busy with another cell.
  host.addEventListener("focusout", catchUp);
  host.addEventListener("pointerleave", catchUp);
  addEventListener("pointerdown", catchUp, { capture: true, signal: removal.signal });

  return () => {
    clearTimeout(restTimer);
    removal.abort();
    kernel.disconnect();
    board.remove();
  };
}

export default { render };
