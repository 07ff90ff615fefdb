// A key must not wait for what is out of sight, or for what has not changed.

import { make, patch } from "./dom.js";

/** A scroll box with an element for each item. Only those in sight are sure to have content. */
export class Slots {
  #markupOf;
  #filled = new Map();
  #inSight = [];

  constructor(className) {
    // A browser would give the box a tab stop, where the arrow keys move the selection instead.
    this.box = Object.assign(make("div", className), { tabIndex: -1 });
  }

  /** Show other items in the same elements. `markupOf(i)` is `null` for one that is not known. */
  update(count, markupOf) {
    const { box } = this;
    this.#markupOf = markupOf;
    // An emptied element keeps its height, or those in sight would move.
    const unseen = [...this.#filled.keys()].filter((i) => i >= count || !this.#inSight.includes(i));
    const heights = unseen.map((i) => box.children[i].offsetHeight);
    for (const [place, i] of unseen.entries()) {
      this.#write(i, "");
      if (heights[place]) box.children[i].style.setProperty("--ts-height", `${heights[place]}px`);
    }
    for (let i = box.childElementCount; i < count; i++) box.append(make("div"));
    for (let i = box.childElementCount; i > count; i--) box.lastChild.remove();
    for (const i of this.#filled.keys()) this.filled(i);
  }

  /** The element of an item, with its content. */
  filled(i) {
    this.#write(i, this.#markupOf(i) ?? "");
    return this.box.children[i];
  }

  /** Fill the items that the box shows, and return their numbers. */
  fillInSight() {
    const outer = this.box.getBoundingClientRect();
    const rectOf = (i) => this.box.children[i].getBoundingClientRect();
    const count = this.box.childElementCount;
    const first = firstWhere(
      count,
      (i) => rectOf(i).bottom > outer.top && rectOf(i).right > outer.left,
    );
    const stop = firstWhere(
      count,
      (i) => rectOf(i).top >= outer.bottom || rectOf(i).left >= outer.right,
    );
    this.#inSight = Array.from({ length: stop - first }, (_, i) => first + i);
    for (const i of this.#inSight) this.filled(i);
    return this.#inSight;
  }

  #write(i, markup) {
    if (markup !== (this.#filled.get(i) ?? "")) patch(this.box.children[i], markup);
    if (markup) this.#filled.set(i, markup);
    else this.#filled.delete(i);
  }
}

/** The first number under `count` that passes a test which all later ones pass too, or `count`. */
export function firstWhere(count, passes) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
