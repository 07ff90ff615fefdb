// Finds the elements of tokens and characters in each tokenizer's lines, and marks them.

import { firstWhere, make, rangeIn, reveal, Slots } from "./dom.js";

const RUN = ".even-token, .odd-token, .non-token";
export const PIECE = `${RUN}, .ts-chip`;
const IDS_IN_CHUNK = 16;

/** One tokenizer: its tokens, its lines in the drawing and its strip of ids. */
export class RowTokens {
  strip = new Slots("div.ts-ids", "div");
  element = make("div.ts-strip", make("div.ts-name"), this.strip.box);

  /** `slots` has the lines of every row. */
  constructor(slots) {
    this.slots = slots;
  }

  /** A line is the row's part of one stretch of the text, with the `number` of its slot. */
  update({ name, label, tokens: { buffer, byteOffset, byteLength } }, lines) {
    const numbers = new Uint32Array(buffer.slice(byteOffset, byteOffset + byteLength));
    const size = numbers.length / 3;
    const [ids, starts, ends] = [0, 1, 2].map((i) => numbers.subarray(i * size, (i + 1) * size));
    Object.assign(this, { name, ids, starts, ends, lines });
    if (this.element.firstChild.textContent !== label) this.element.firstChild.textContent = label;
    // With one width for all ids, an empty chunk is as wide as a full one.
    const digits = String(ids.reduce((a, b) => Math.max(a, b), 0)).length;
    this.element.style = `--ts-id-width: ${digits + 1.5}ch; --ts-ids-in-chunk: ${IDS_IN_CHUNK}`;
    this.strip.update(Math.ceil(ids.length / IDS_IN_CHUNK), (chunk) => {
      const first = chunk * IDS_IN_CHUNK;
      const cell = (id, i) => `<span data-token="${first + i}">${id}</span>`;
      return Array.from(ids.subarray(first, first + IDS_IN_CHUNK), cell).join("");
    });
  }

  runsOf(line) {
    let end = line.start;
    return Array.from(this.slots.filled(line.number).querySelectorAll(RUN), (element) => {
      const start = end;
      end += [...element.textContent].length;
      return { element, start, end };
    });
  }

  /** The lines that hold or touch some characters. */
  linesAt(start, end) {
    return this.lines.filter((line) => line.start <= end && start <= line.end);
  }

  runsIn(start, end) {
    const runs = start < end ? this.linesAt(start, end).flatMap((line) => this.runsOf(line)) : [];
    return runs.filter((run) => run.start < end && start < run.end);
  }

  idElement(token) {
    return this.strip.filled(Math.floor(token / IDS_IN_CHUNK)).children[token % IDS_IN_CHUNK];
  }

  idNear(position) {
    const token = firstWhere(this.ids.length - 1, (i) => this.ends[i] > position);
    return this.ids.length ? this.idElement(token) : null;
  }

  targetOfToken(token) {
    return { row: this.name, start: this.starts[token], end: this.ends[token], token };
  }

  /** What an element of this row stands for: one token, or else the characters of a run. */
  targetAt(node) {
    const element = node.closest(`${PIECE}, [data-token]`);
    const line = this.lines.find((one) => this.slots.box.children[one.number].contains(element));
    if (!line && !this.element.contains(element)) return null;
    if (element.dataset.token) return this.targetOfToken(Number(element.dataset.token));
    const run = this.runsOf(line).find((one) => one.element === element);
    if (!run) return null;
    const target = { row: this.name, start: run.start, end: run.end, token: null };
    const tokens = element.matches(".non-token") ? [] : this.tokensIn(target);
    return tokens.length === 1 ? this.targetOfToken(tokens[0]) : target;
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
      .flatMap((line) => [...this.slots.filled(line.number).querySelectorAll(".ts-chip")])
      .filter((chip) => tokens.includes(Number(chip.dataset.token)));
    return [...this.runsIn(start, end).map((run) => run.element), ...chips];
  }

  rangesOf({ start, end }) {
    return this.runsIn(start, end).map((run) =>
      rangeIn(run.element, Math.max(start - run.start, 0), end - run.start)
    );
  }
}

/** Paints a target's very characters and their ids in every row, and outlines it in its own. */
export class Marker {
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
      if (row.strip.box.matches(":hover")) continue;
      for (const id of [ids.at(-1), ids[0]]) reveal(id, row.strip.box);
    }
    for (const element of this.#elements) element.classList.add(this.name);
    for (const range of this.#ranges) this.highlight.add(range);
  }
}

/** The arrow key that leads to the next token in the line of a pick. */
export function forwardKeyAt(rows, pick) {
  const row = rows.find((one) => one.name === pick?.row);
  const line = row?.elementsOf(row.tokensIn(pick))[0]?.closest(".tokenized-text > *");
  return line?.matches(":dir(rtl)") ? "ArrowLeft" : "ArrowRight";
}

/** Where a key leads from the present pick; `undefined` for a key that means nothing here. */
export function targetOfKey(key, rows, pick, forwardKey) {
  if (key === "Escape") return null;
  if (!/^(Arrow|Home$|End$)/.test(key) || !rows.length) return undefined;
  const place = Math.max(rows.findIndex((row) => row.name === pick?.row), 0);
  const rowsDown = pick ? { ArrowUp: -1, ArrowDown: 1 }[key] ?? 0 : 0;
  const row = rows[place + rowsDown];
  if (!row?.ids.length) return pick;
  const last = row.ids.length - 1;
  if (key === "End") return row.targetOfToken(last);
  if (key === "Home" || !pick) return row.targetOfToken(0);

  const tokens = row.tokensIn(pick);
  const following = firstWhere(last + 1, (i) => row.starts[i] >= pick.end);
  const next = tokens.length ? tokens.at(-1) + 1 : following;
  let token = tokens[0] ?? next;
  if (!rowsDown) token = key === forwardKey ? next : token - 1;
  return row.targetOfToken(Math.min(Math.max(token, 0), last));
}
