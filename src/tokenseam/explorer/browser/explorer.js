// Puts the explorer together, with what it says around its drawing.

import { Board, HINT } from "./board.js";
import { Controls, foundTokens } from "./controls.js";
import { make, setText } from "./dom.js";
import { Editor } from "./editor.js";
import { Kernel } from "./kernel.js";
import { Notebook, shareKeys } from "./notebook.js";

// After this long without a key, the kernel is asked for what it put off.
const REST_MS = 1000;
// An answer that comes sooner than this is not worth a notice.
const PATIENCE_MS = 500;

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
  root.firstChild.append(board.element, pickDetails(kernel, board), board.notes);
  root.prepend(
    controls.element,
    errorList(kernel),
    waitingNotice(kernel, root),
    foundTokens(kernel, (text) => editor.insert(text)),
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

function errorList(kernel) {
  const element = Object.assign(make("div"), { role: "alert" });
  kernel.watch(["_errors"], () => {
    element.replaceChildren(
      ...kernel.get("_errors").map((error) => make("div", "ts-error", error)),
    );
  });
  return element;
}

/** Says so, and fades all that may be out of date, while the kernel has not answered the user. */
function waitingNotice(kernel, root) {
  const element = Object.assign(make("div", "ts-status"), { role: "status" });
  const notice = make("span", "", "Waiting for the kernel. It is busy or has stopped.");
  let timer = null;
  const show = (isStale) => {
    root.classList.toggle("ts-stale", isStale);
    if (isStale) element.append(notice);
    else notice.remove();
  };
  kernel.watch(["_events", "_answered"], () => {
    if (kernel.unanswered.some((event) => !["catch up", "static copy"].includes(event.name))) {
      timer ??= setTimeout(show, PATIENCE_MS, true);
    } else {
      clearTimeout(timer);
      timer = null;
      show(false);
    }
  });
  // A kernel that is answering is not stuck, even if the keys keep ahead of it.
  kernel.watch(["_answered"], () => {
    if (timer === null) return;
    clearTimeout(timer);
    timer = setTimeout(show, PATIENCE_MS, true);
  });
  return element;
}

function pickDetails(kernel, board) {
  const element = Object.assign(make("div", "ts-details"), { ariaLive: "polite" });
  kernel.watch(["_details"], () => {
    const details = kernel.get("_details");
    element.replaceChildren(
      ...(details ? detailElements(details) : [make("div", "ts-hint", HINT)]),
    );
    board.revealWithLines(element);
  });
  return element;
}

function detailElements({ heading, tables, explanation, tokens, remarks }) {
  const line = (cells, i) =>
    make("tr", "", ...cells.map((cell) => make(i ? "td" : "th", "", cell)));
  const picture = make("div");
  picture.innerHTML = explanation;
  for (const built of picture.querySelectorAll(".ts-built")) {
    built.classList.toggle("ts-picked", tokens.includes(parseInt(built.title.slice(1))));
  }
  return [
    make("b", "", heading),
    make("div", "ts-tables", ...tables.map((lines) => make("table", "", ...lines.map(line)))),
    picture,
    ...remarks.map((remark) => make("div", "ts-hint", remark)),
  ];
}

export default { render };
