// Small operations on elements. Positions count code points, as in Python.

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** A range over the code points `start` to `end - 1` of an element's text. */
function rangeIn(element, start, end) {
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
function reveal(element, box) {
  if (!element) return;
  const [inner, outer] = [element, box].map((one) => one.getBoundingClientRect());
  const excess = (low, high) =>
    Math.min(inner[low] - outer[low] - 24, 0) || Math.max(inner[high] - outer[high] + 24, 0);
  box.scrollBy(excess("left", "right"), excess("top", "bottom"));
}
