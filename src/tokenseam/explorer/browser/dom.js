// Makes and changes elements with little work for the browser. Positions count code points.

/** `make("div.name", { title }, "text", child)`: an object has properties, the rest is content. */
export function make(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const part of parts) {
    if (part.constructor === Object) Object.assign(element, part);
    else element.append(part);
  }
  return element;
}

/** Give an element other markup. What stays is not styled again, and its text not shaped again. */
export function patch(element, markup) {
  const template = document.createElement("template");
  template.innerHTML = markup;
  patchChildren(element, template.content);
}

function patchChildren(parent, model) {
  let own = parent.firstChild;
  for (let wanted = model.firstChild, next; wanted; wanted = next) {
    next = wanted.nextSibling;
    if (own?.nodeName !== wanted.nodeName) {
      parent.insertBefore(wanted, own);
      continue;
    }
    if (own.nodeType === Node.TEXT_NODE) {
      if (own.data !== wanted.data) own.data = wanted.data;
    } else if (!own.isEqualNode(wanted)) {
      for (const name of new Set([...own.getAttributeNames(), ...wanted.getAttributeNames()])) {
        const value = wanted.getAttribute(name);
        if (value === null) own.removeAttribute(name);
        else if (value !== own.getAttribute(name)) own.setAttribute(name, value);
      }
      patchChildren(own, wanted);
    }
    own = own.nextSibling;
  }
  while (own?.nextSibling) own.nextSibling.remove();
  own?.remove();
}

/** A range over the code points `start` to `end - 1` of an element's text. */
export function rangeIn(element, start, end) {
  const characters = [...element.textContent];
  const [from, to] = [start, end].map((at) => characters.slice(0, at).join("").length);
  const range = new Range();
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let passed = 0, node; (node = walker.nextNode()); passed += node.length) {
    if (passed <= from && from < passed + node.length) range.setStart(node, from - passed);
    if (passed < to && to <= passed + node.length) range.setEnd(node, to - passed);
  }
  return range;
}

/** Scroll one box, and never the notebook, until it shows an element. */
export function reveal(element, box) {
  if (!element) return;
  const [inner, outer] = [element, box].map((one) => one.getBoundingClientRect());
  const excess = (low, high) =>
    Math.min(inner[low] - outer[low] - 24, 0) || Math.max(inner[high] - outer[high] + 24, 0);
  box.scrollBy(excess("left", "right"), excess("top", "bottom"));
}

/**
 * A scroll box with an element for each item. Only those in sight are sure to have content, since
 * a key must not wait for the others.
 */
export class Slots {
  #itemSelector;
  #markupOf;
  #filled = new Map();
  #inSight = [];

  constructor(boxSelector, itemSelector) {
    this.#itemSelector = itemSelector;
    // A browser would give the box a tab stop, where the arrow keys move the selection instead.
    this.box = make(boxSelector, { tabIndex: -1 });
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
    for (let i = box.childElementCount; i < count; i++) box.append(make(this.#itemSelector));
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
