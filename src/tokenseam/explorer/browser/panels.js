// What the explorer says around its drawing: errors, waiting, search results, the selection.

import { HINT } from "./board.js";
import { make } from "./dom.js";

// An answer that comes sooner than this is not worth a notice.
const PATIENCE_MS = 500;
const INSERT_HINT = "Click to put it into the text.";

export function errorsPanel(kernel) {
  const panel = Object.assign(make("div"), { role: "alert" });
  kernel.watch(["_errors"], () => {
    panel.replaceChildren(...kernel.get("_errors").map((error) => make("div", "ts-error", error)));
  });
  return panel;
}

/** Says so, and fades all that may be out of date, while the kernel has not answered the user. */
export function statusPanel(kernel, root) {
  const panel = Object.assign(make("div", "ts-status"), { role: "status" });
  const notice = make("span", "", "Waiting for the kernel. It is busy or has stopped.");
  let timer = null;
  const show = (isStale) => {
    root.classList.toggle("ts-stale", isStale);
    if (isStale) panel.append(notice);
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
  return panel;
}

/** The tokens that the search found. Clicking one passes its text to `insert`. */
export function foundPanel(kernel, insert) {
  const panel = make("div", "ts-found");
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
  kernel.watch(["_found"], () => panel.replaceChildren(...kernel.get("_found").rows.map(row)));
  return panel;
}

export function detailsPanel(kernel, board) {
  const panel = Object.assign(make("div", "ts-details"), { ariaLive: "polite" });
  kernel.watch(["_details"], () => {
    const details = kernel.get("_details");
    panel.replaceChildren(...(details ? detailElements(details) : [make("div", "ts-hint", HINT)]));
    board.revealWithLines(panel);
  });
  return panel;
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
