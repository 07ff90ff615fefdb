// Small operations on elements. Positions count code points, as in Python.

export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** Give an element a text, and leave it alone if it has that text already. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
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
