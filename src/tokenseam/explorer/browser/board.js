// Shows the frames that Python drew, and answers the pointer and the arrow keys.

import { make, patch, reveal, Slots } from "./dom.js";
import { forwardKeyAt, Marker, PIECE, RowTokens, targetOfKey } from "./rows.js";

export const HINT = "Click a token, or use the arrow keys, to see its bytes and why it was cut so.";
const TOOLTIP_GAP = 4;

export class Board {
  #kernel;
  #catchUp;
  #rules = make("style");
  notes = make("div");
  #strips = make("div.ts-strips");
  // As a popover it is above the whole page, so no cell clips it.
  #tooltip = make("div.ts-tooltip", { popover: "manual" });
  #slots = new Slots("div.ts-rows", "div.ts-row");
  #rows = [];
  #lines = [];
  #lit = new Marker("ts-lit");
  #picked = new Marker("ts-picked");
  #pointedAt;
  #hovered = null;
  #number;
  #shownPick;
  // It keeps its meaning along a walk, or it would turn back where the lines change direction.
  #forwardKey;
  // The widget may be rendered before it is in the page, or while its cell is out of sight.
  #sizes = new ResizeObserver(() => requestAnimationFrame(() => this.#fillInSight()));

  /** `catchUp` is called when a line is needed that the frame left out. */
  constructor(kernel, catchUp) {
    this.#kernel = kernel;
    this.#catchUp = catchUp;
    const parts = [this.#rules, this.#slots.box, this.#strips, this.#tooltip];
    this.element = make("div.ts-board", ...parts, {
      tabIndex: 0,
      role: "application",
      ariaLabel: `Tokens. ${HINT}`,
      // What is only scrolled under a resting pointer is not hovered.
      onpointermove: ({ target }) => target === this.#pointedAt || this.#hover(target),
      onpointerleave: () => this.#hover(null),
      onclick: ({ target }) => this.#choose(this.#targetAt(target)),
      onkeydown: (event) => this.#press(event),
    });
    this.element.addEventListener("scroll", () => this.#fillInSight(), true);
    this.#sizes.observe(this.element);
  }

  showFrame(frame, caret) {
    const isNew = frame.number !== this.#number;
    if (isNew) this.#hover(null);
    this.#number = frame.number;
    const layout = JSON.parse(new TextDecoder().decode(frame.layout));
    if (this.#rules.textContent !== layout.rules) this.#rules.textContent = layout.rules;
    if (frame.is_whole) patch(this.notes, layout.below);
    this.notes.classList.toggle("ts-outdated", !frame.is_whole);
    this.element.style.setProperty("--ts-name-width", `min(${layout.margin}px, 40%)`);
    this.#lines = layout.lines.map((line, number) => ({ ...line, number }));
    this.#slots.update(this.#lines.length, (i) => this.#lines[i].markup);
    this.#showRows(frame.rows);
    // Among repeated characters Python cannot tell where the edit was, but it is not past the caret.
    if (isNew && frame.edited !== null) this.#follow(Math.min(frame.edited, caret));
    this.#lit.mark(this.#rows, this.#hovered);
    this.showPick(true);
    this.#fillInSight();
    this.element.dataset.frame = frame.number;
  }

  showPick(isRedrawn = false) {
    const pick = this.#pick;
    if (keyOf(pick) !== this.#shownPick) this.#forwardKey = null;
    else if (!isRedrawn) return;
    this.#shownPick = keyOf(pick);
    this.#picked.mark(this.#rows, pick);
    const row = this.#rows.find((one) => one.name === pick?.row);
    if (row) reveal(row.elementsOf(row.tokensIn(pick))[0], this.#slots.box);
  }

  /** Scroll the notebook to as much of an element below as fits in sight with the lines. */
  revealWithLines(element) {
    if (!this.#pick || !this.element.matches(":focus-within")) return;
    this.#hover(null);
    for (const one of [element, this.#slots.box]) one.scrollIntoView({ block: "nearest" });
  }

  remove() {
    this.#sizes.disconnect();
    for (const marker of [this.#lit, this.#picked]) marker.mark([], null);
  }

  get #pick() {
    const pick = this.#kernel.latest("pick", this.#kernel.get("_pick"));
    return pick?.frame === this.#number ? pick : null;
  }

  #showRows(rows) {
    for (const row of this.#rows.splice(rows.length)) row.element.remove();
    for (const [i, data] of rows.entries()) {
      const row = this.#rows[i] ??= new RowTokens(this.#slots);
      if (!row.element.parentNode) this.#strips.append(row.element);
      row.update(data, this.#lines.filter((line) => line.row === i));
    }
  }

  /** Scroll to the lines and the ids at a position. All are filled first, to lay out only once. */
  #follow(position) {
    const start = this.#lines.findLast((line) => line.start <= position)?.start;
    const own = this.#lines.filter((line) => line.start === start)
      .map((line) => this.#slots.filled(line.number));
    const ids = this.#rows.map((row) => row.idNear(position));
    for (const [i, id] of ids.entries()) reveal(id, this.#rows[i].strip.box);
    // Lines that wrap grow as they are filled, and can push these out again.
    for (let round = 0; round < 2; round++) {
      for (const element of own.toReversed()) reveal(element, this.#slots.box);
      this.#slots.fillInSight();
    }
  }

  #fillInSight() {
    for (const row of this.#rows) row.strip.fillInSight();
    const isWaiting = this.#slots.fillInSight().some((i) => this.#lines[i].markup === null);
    this.#slots.box.classList.toggle("ts-waiting", isWaiting);
    if (isWaiting) this.#catchUp();
  }

  #targetAt(node) {
    return this.#rows.map((row) => row.targetAt(node)).find(Boolean);
  }

  #hover(node) {
    this.#pointedAt = node;
    this.#hovered = node && this.#targetAt(node);
    this.#lit.mark(this.#rows, this.#hovered);
    if (this.#hovered && node.closest(PIECE)) this.#showTooltip(node.closest(PIECE));
    else if (this.#tooltip.matches(":popover-open")) this.#tooltip.hidePopover();
  }

  /** Show it above the lines, or else below the ids, so that it covers nothing that is lit. */
  #showTooltip(piece) {
    const tooltip = this.#tooltip;
    // The title moves to where the browser does not show it too.
    piece.dataset.title ??= (piece.querySelector("[title]") ?? piece).title;
    tooltip.textContent = piece.dataset.title;
    piece.removeAttribute("title");
    if (!tooltip.matches(":popover-open")) tooltip.showPopover();
    const [own, under, lines, ids] = [tooltip, piece, this.#slots.box, this.#strips]
      .map((element) => element.getBoundingClientRect());
    const above = lines.top - TOOLTIP_GAP - own.height;
    const below = Math.min(ids.bottom + TOOLTIP_GAP, innerHeight - own.height);
    const centred = under.left + (under.width - own.width) / 2;
    tooltip.style.top = `${above >= 0 ? above : below}px`;
    tooltip.style.left = `${Math.max(0, Math.min(centred, innerWidth - own.width))}px`;
  }

  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const pick = this.#pick;
    const forwardKey = this.#forwardKey ?? forwardKeyAt(this.#rows, pick);
    const target = targetOfKey(event.key, this.#rows, pick, forwardKey);
    if (target !== undefined) event.preventDefault();
    this.#choose(target);
    if (pick && event.key.startsWith("Arrow")) this.#forwardKey = forwardKey;
  }

  /** `null` clears the pick, and `undefined` leaves it. */
  #choose(target) {
    if (target === undefined) return;
    this.#kernel.tell("pick", target && { ...target, frame: this.#number });
    this.showPick();
  }
}

/** A string that is the same for equal picks. */
function keyOf(pick) {
  return JSON.stringify(pick, ["frame", "row", "start", "end", "token"]);
}
