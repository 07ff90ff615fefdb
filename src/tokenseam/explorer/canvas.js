// Shows the HTML that Python drew, and links its rows. Positions count code points, as in Python.

const RUN = ".even-token, .odd-token, .non-token";
const PIECE = `${RUN}, .ts-chip`;
const LINE_TAG = '<div class="ts-row"';
const IDS_IN_CHUNK = 32;
const REST_MS = 2000;
const HINT = "Click a token, or use the arrow keys, to see its bytes, code points and merges.";

const decode = (bytes) => new TextDecoder().decode(bytes);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** The indices of the tokens that a run's tooltip lists. */
function tokensOf(element) {
  const { title } = element.querySelector("[title]") ?? element;
  return Array.from(title.matchAll(/^#(\d+)\t/gm), (found) => Number(found[1]));
}

/** Move a run's title to an inner element, where the style sheet shows it at once. */
function prepareTooltip(run) {
  const inner = make("span", "", ...run.childNodes);
  inner.title = run.title;
  run.removeAttribute("title");
  run.append(inner);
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

/** An empty element of about the right size, whose content is parsed only when it is needed. */
class Lazy {
  #write;

  constructor(element, write) {
    this.element = element;
    this.#write = write;
  }

  get filled() {
    if (this.#write) this.element.innerHTML = this.#write();
    this.#write = null;
    return this.element;
  }

  /** Fill the parts that a scroll box shows. */
  static fillInSight(parts, box) {
    const outer = box.getBoundingClientRect();
    const isDue = (part) => {
      if (!part.#write) return false;
      const { top, bottom, left, right } = part.element.getBoundingClientRect();
      return bottom > outer.top && top < outer.bottom && right > outer.left && left < outer.right;
    };
    for (const part of parts.filter(isDue)) part.filled;
  }
}

/** One tokenizer's part of one stretch of the text. */
class Line extends Lazy {
  #runs;

  constructor(element, write, place) {
    super(element, write);
    Object.assign(this, place);
  }

  get runs() {
    let end = this.start;
    return (this.#runs ??= Array.from(this.filled.querySelectorAll(RUN), (element) => {
      const start = end;
      end += [...element.textContent].length;
      return { element, start, end };
    }));
  }
}

/** Put a frame in the page with its lines empty: a key must not wait for those out of sight. */
function layOut(html, places, container) {
  // The user's text is escaped, so the tag can only be a line's own.
  const [head, ...markups] = html.split(LINE_TAG);
  // The last line comes with the rest of the drawing, and is parsed with it.
  const last = markups.length ? LINE_TAG + markups.pop() : "";
  container.innerHTML = head + `${LINE_TAG}></div>`.repeat(markups.length) + last;
  return Array.from(container.querySelectorAll(".ts-row"), (element, i) => {
    const [markup, place] = [markups[i], places[i]];
    const content = () => markup.slice(markup.indexOf(">") + 1, -"</div>".length);
    element.classList.toggle("ts-opens", i > 0 && place.start > places[i - 1].start);
    return new Line(element, markup && content, place);
  });
}

/** One tokenizer: its tokens, its lines in the drawing and its strip of ids. */
class Row {
  chunks = [];

  constructor(data, lines) {
    Object.assign(this, data);
    this.lines = lines;
    for (let first = 0; first < this.ids.length; first += IDS_IN_CHUNK) {
      const ids = this.ids.slice(first, first + IDS_IN_CHUNK).map((id) => ` ${Number(id)} `);
      const chunk = new Lazy(make("div"), () => `<span>${ids.join("</span><span>")}</span>`);
      chunk.element.style.width = `${ids.join("").length}ch`;
      this.chunks.push(chunk);
    }
    this.strip = make("div", "ts-ids", ...this.chunks.map((chunk) => chunk.element));
  }

  /** The lines that hold or touch some characters. */
  linesAt(start, end) {
    return this.lines.filter((line) => line.start <= end && start <= line.end);
  }

  runsIn(start, end) {
    const runs = start < end ? this.linesAt(start, end).flatMap((line) => line.runs) : [];
    return runs.filter((run) => run.start < end && start < run.end);
  }

  idElement(token) {
    return this.chunks[Math.floor(token / IDS_IN_CHUNK)].filled.children[token % IDS_IN_CHUNK];
  }

  targetOfToken(token) {
    return { row: this.name, start: this.starts[token], end: this.ends[token], token };
  }

  /** What an element of this row stands for: one token, or else the characters of a run. */
  targetAt(node) {
    const chunk = this.chunks.findIndex(({ element }) => element === node.parentNode);
    if (chunk >= 0) {
      return this.targetOfToken(chunk * IDS_IN_CHUNK + [...node.parentNode.children].indexOf(node));
    }
    const element = node.closest(PIECE);
    const line = this.lines.find((one) => one.element.contains(element));
    if (!line) return null;
    const tokens = tokensOf(element);
    if (tokens.length === 1) return this.targetOfToken(tokens[0]);
    const run = line.runs.find((one) => one.element === element);
    return run ? { row: this.name, start: run.start, end: run.end, token: null } : null;
  }

  tokensIn({ row, start, end, token }) {
    if (row === this.name && token !== null) return [token];
    const overlaps = (i) => Math.max(start, this.starts[i]) < Math.min(end, this.ends[i]);
    return [...this.ids.keys()].filter(overlaps);
  }

  /** The runs and chips of some tokens. */
  elementsOf(tokens) {
    if (!tokens.length) return [];
    const [start, end] = [this.starts[tokens[0]], this.ends[tokens.at(-1)]];
    // A token with no text is drawn right after the token before it.
    const chips = this.linesAt(Math.min(start, this.ends[tokens[0] - 1] ?? 0), end)
      .flatMap((line) => [...line.filled.querySelectorAll(".ts-chip")])
      .filter((chip) => tokens.includes(tokensOf(chip)[0]));
    return [...this.runsIn(start, end).map((run) => run.element), ...chips];
  }

  rangesOf({ start, end }) {
    return this.runsIn(start, end).map((run) =>
      rangeIn(run.element, Math.max(start - run.start, 0), end - run.start),
    );
  }
}

/** Paints a target's very characters and their ids in every row, and outlines it in its own. */
class Marker {
  #elements = [];
  #ranges = [];

  constructor(name) {
    this.name = name;
    // One highlight serves every explorer on the page. An older browser outlines every row.
    if (CSS.highlights?.has(name) === false) CSS.highlights.set(name, new Highlight());
    this.highlight = CSS.highlights?.get(name) ?? new Set();
  }

  mark(rows, target) {
    for (const element of this.#elements) element.classList.remove(this.name);
    for (const range of this.#ranges) this.highlight.delete(range);
    this.#elements = [];
    this.#ranges = [];
    for (const row of target ? rows : []) {
      const tokens = row.tokensIn(target);
      const ids = tokens.map((token) => row.idElement(token));
      const isOutlined = row.name === target.row || !CSS.highlights;
      this.#elements.push(...ids, ...(isOutlined ? row.elementsOf(tokens) : []));
      this.#ranges.push(...row.rangesOf(target));
      if (row.strip.matches(":hover")) continue;
      for (const id of [ids.at(-1), ids[0]]) reveal(id, row.strip);
    }
    for (const element of this.#elements) element.classList.add(this.name);
    for (const range of this.#ranges) this.highlight.add(range);
  }
}

/** Where a key leads from the present pick; `undefined` for a key that means nothing here. */
function targetOfKey(key, rows, pick) {
  if (key === "Escape") return null;
  if (!/^(Arrow|Home$|End$)/.test(key) || !rows.length) return undefined;
  const place = Math.max(rows.findIndex((row) => row.name === pick?.row), 0);
  const row = rows[place + ({ ArrowUp: -1, ArrowDown: 1 }[pick && key] ?? 0)];
  if (!row?.ids.length) return pick;
  const last = row.ids.length - 1;
  if (key === "End") return row.targetOfToken(last);
  if (key === "Home" || !pick) return row.targetOfToken(0);

  const tokens = row.tokensIn(pick);
  const following = row.starts.findIndex((start) => start >= pick.end);
  const next = tokens.length ? tokens.at(-1) + 1 : following < 0 ? last + 1 : following;
  let token = tokens[0] ?? next;
  if (row === rows[place]) {
    const line = row.elementsOf(tokens)[0]?.closest(".tokenized-text > *");
    const forward = line?.matches(":dir(rtl)") ? "ArrowLeft" : "ArrowRight";
    token = key === forward ? next : token - 1;
  }
  return row.targetOfToken(Math.min(Math.max(token, 0), last));
}

function detailElements({ heading, tables, merges, tokens, remarks }) {
  const line = (cells, i) => make("tr", "", ...cells.map((cell) => make(i ? "td" : "th", "", cell)));
  const picture = make("div");
  picture.innerHTML = merges;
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

function render({ model, el }) {
  const [errors, drawing] = [make("div"), make("div")];
  const [strips, details] = [make("div", "ts-strips"), make("div", "ts-details")];
  const board = make("div", "ts-board", drawing, strips);
  const hideStill = make("style", "", `.${model.get("still")}{display:none}`);
  errors.role = "alert";
  details.ariaLive = "polite";
  Object.assign(board, { tabIndex: 0, role: "application", ariaLabel: `Tokens. ${HINT}` });
  // Otherwise JupyterLab takes the arrow keys to move between cells.
  el.dataset.lmSuppressShortcuts = "true";
  // In the page's own tree, each frame would make JupyterLab restyle all of its elements.
  const host = make("div");
  const canvas = make("div", "ts-canvas", errors, board, details);
  host.attachShadow({ mode: "open" }).append(make("style", "", model.get("sheet")), canvas);
  el.append(hideStill, host);

  const [lit, picked] = [new Marker("ts-lit"), new Marker("ts-picked")];
  let [rows, lines] = [[], []];
  let number, resting;
  const scroller = () => drawing.querySelector(".ts-rows");
  const currentPick = () => (model.get("pick")?.frame === number ? model.get("pick") : null);
  const targetAt = (node) => rows.map((row) => row.targetAt(node)).find(Boolean) ?? null;

  function showFrame() {
    const frame = model.get("frame");
    if (!frame) return;
    const scrolled = scroller()?.scrollTop ?? 0;
    number = frame.number;
    const layout = JSON.parse(decode(frame.layout));
    lines = layOut(decode(frame.html), layout.lines, drawing);
    rows = layout.rows.map((data, i) => new Row(data, lines.filter((line) => line.row === i)));
    const stripOf = (row) => make("div", "ts-strip", make("div", "ts-name", row.label), row.strip);
    strips.replaceChildren(...rows.map(stripOf));
    const longest = Math.max(0, ...rows.map((row) => row.label.length));
    board.style.setProperty("--ts-name-width", `min(${longest + 1}ch, 25%)`);
    if (rows.length) scroller().scrollTop = scrolled;
    for (const row of frame.edited === null ? [] : rows.toReversed()) {
      reveal(row.linesAt(frame.edited, frame.edited).at(-1)?.element, scroller());
    }
    lit.mark(rows, null);
    showPick();
    fillInSight();
    clearTimeout(resting);
    resting = setTimeout(() => model.send("rested"), REST_MS);
  }

  function fillInSight() {
    for (const row of rows) Lazy.fillInSight(row.chunks, row.strip);
    if (rows.length) Lazy.fillInSight(lines, scroller());
  }

  function showPick() {
    const pick = currentPick();
    picked.mark(rows, pick);
    const row = rows.find((one) => one.name === pick?.row);
    if (row) reveal(row.elementsOf(row.tokensIn(pick))[0], scroller());
  }

  function showDetails() {
    const described = model.get("details");
    details.replaceChildren(...(described ? detailElements(described) : [make("div", "ts-hint", HINT)]));
  }

  function showErrors() {
    errors.replaceChildren(...model.get("errors").map((error) => make("div", "ts-error", error)));
  }

  function choose(target) {
    model.set("pick", target && { ...target, frame: number });
    model.save_changes();
  }

  // The widget may be rendered before it is in the page, or while its cell is out of sight.
  const sizes = new ResizeObserver(() => requestAnimationFrame(fillInSight));
  sizes.observe(board);
  board.addEventListener("scroll", fillInSight, true);
  board.addEventListener("pointerover", (event) => {
    const run = event.target.closest(RUN);
    const target = targetAt(event.target);
    if (run?.title) {
      prepareTooltip(run);
      picked.mark(rows, currentPick()); // Moving text empties the ranges over it.
    }
    lit.mark(rows, target);
  });
  board.addEventListener("pointerleave", () => lit.mark(rows, null));
  board.addEventListener("click", (event) => {
    const target = targetAt(event.target);
    if (target) choose(target);
  });
  board.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const target = targetOfKey(event.key, rows, currentPick());
    if (target === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    choose(target);
  });
  const shows = { frame: showFrame, pick: showPick, details: showDetails, errors: showErrors };
  for (const [trait, show] of Object.entries(shows)) {
    model.on(`change:${trait}`, show);
    show();
  }
  return () => {
    clearTimeout(resting);
    sizes.disconnect();
    for (const marker of [lit, picked]) marker.mark(rows, null);
  };
}

export default { render };
