// Shows the frames that Python drew, and answers the pointer and the keys.

const REST_MS = 2000;
const HINT = "Click a token, or use the arrow keys, to see its bytes, code points and merges.";

/** Move a run's title to an inner element, where the style sheet shows it at once. */
function prepareTooltip(run) {
  const inner = make("span", "", ...run.childNodes);
  inner.title = run.title;
  run.removeAttribute("title");
  run.append(inner);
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
  const [errors, drawing, above, below] = [make("div"), make("div"), make("div"), make("div")];
  const [strips, details] = [make("div", "ts-strips"), make("div", "ts-details")];
  const [rules, slots] = [make("style"), new Slots("ts-rows")];
  drawing.innerHTML = model.get("root");
  drawing.firstChild.append(above, slots.box, below);
  const board = make("div", "ts-board", drawing, strips);
  const hideStaticCopy = make("style", "", `.${model.get("static_copy")}{display:none}`);
  errors.role = "alert";
  details.ariaLive = "polite";
  Object.assign(board, { tabIndex: 0, role: "application", ariaLabel: `Tokens. ${HINT}` });
  // Otherwise JupyterLab takes the arrow keys to move between cells.
  el.dataset.lmSuppressShortcuts = "true";
  // In the page's own tree, each frame would make JupyterLab restyle all of its elements.
  const host = make("div");
  const canvas = make("div", "ts-canvas", errors, board, details);
  host.attachShadow({ mode: "open" }).append(make("style", "", model.get("sheet")), rules, canvas);
  el.append(hideStaticCopy, host);

  const [lit, picked] = [new Marker("ts-lit"), new Marker("ts-picked")];
  const idSlots = [];
  let [rows, lines] = [[], []];
  let number, resting, hovered, hasAsked;
  const currentPick = () => (model.get("pick")?.frame === number ? model.get("pick") : null);
  const targetAt = (node) => rows.map((row) => row.targetAt(node)).find(Boolean) ?? null;

  function showFrame() {
    const frame = model.get("frame");
    if (!frame) return;
    if (frame.number !== number) [number, hovered, hasAsked] = [frame.number, null, false];
    const layout = JSON.parse(new TextDecoder().decode(frame.layout));
    if (rules.textContent !== layout.rules) rules.textContent = layout.rules;
    patch(above, layout.above);
    patch(below, layout.below);
    showLines(layout.lines);
    showRows(layout.rows, frame.tokens);
    if (frame.edited !== null) follow(placeOf(frame.edited));
    lit.mark(rows, hovered);
    showPick();
    fillInSight();
    clearTimeout(resting);
    resting = setTimeout(askForTheRest, REST_MS);
    board.dataset.frame = number;
  }

  function showLines(data) {
    slots.update(data.length, (i) => data[i].markup);
    lines = data.map((line, i) => new Line(line, slots, i));
    for (const [i, { element, start }] of lines.entries()) {
      element.classList.toggle("ts-row", true);
      element.classList.toggle("ts-opens", i > 0 && start > lines[i - 1].start);
    }
  }

  function showRows(data, { buffer, byteOffset, byteLength }) {
    let tokens = new Uint32Array(buffer.slice(byteOffset, byteOffset + byteLength));
    while (idSlots.length > data.length) idSlots.pop().box.parentNode.remove();
    rows = data.map((row, i) => {
      if (!idSlots[i]) {
        idSlots.push(new Slots("ts-ids"));
        strips.append(make("div", "ts-strip", make("div", "ts-name"), idSlots[i].box));
      }
      const name = idSlots[i].box.previousSibling;
      if (name.textContent !== row.label) name.textContent = row.label;
      const own = tokens;
      tokens = tokens.subarray(3 * row.size);
      return new Row(row, own, lines.filter((line) => line.row === i), idSlots[i]);
    });
    const longest = Math.max(0, ...data.map((row) => row.label.length));
    board.style.setProperty("--ts-name-width", `min(${longest + 1}ch, 25%)`);
  }

  /** Among repeated characters Python cannot tell where the edit was, but it is not past the caret. */
  function placeOf(edited) {
    const box = el.closest(".ts-explorer")?.querySelector("textarea:focus");
    return Math.min(edited, box ? [...box.value.slice(0, box.selectionStart)].length : edited);
  }

  /** Scroll to the lines and the ids at a position. All are filled first, to lay out only once. */
  function follow(position) {
    const start = lines.findLast((line) => line.start <= position)?.start;
    const own = lines.filter((line) => line.start === start).map((line) => line.filled);
    const ids = rows.map((row) => row.idNear(position));
    for (const [i, id] of ids.entries()) reveal(id, rows[i].strip.box);
    // Lines that wrap grow as they are filled, and can push these out again.
    for (let round = 0; round < 2; round++) {
      for (const element of own.toReversed()) reveal(element, slots.box);
      slots.fillInSight();
    }
  }

  function fillInSight() {
    for (const strip of idSlots) strip.fillInSight();
    const isWaiting = slots.fillInSight().some((i) => lines[i].markup === null);
    slots.box.classList.toggle("ts-waiting", isWaiting);
    if (isWaiting) askForTheRest();
  }

  function askForTheRest() {
    if (!hasAsked) model.send("catch up");
    hasAsked = true;
  }

  function showPick() {
    const pick = currentPick();
    picked.mark(rows, pick);
    const row = rows.find((one) => one.name === pick?.row);
    if (row) reveal(row.elementsOf(row.tokensIn(pick))[0], slots.box);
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
  // The user may be about to keep the kernel busy with another cell.
  document.addEventListener("focusout", askForTheRest);
  board.addEventListener("scroll", fillInSight, true);
  board.addEventListener("pointerover", (event) => {
    const run = event.target.closest(RUN);
    hovered = targetAt(event.target);
    if (run?.title) {
      prepareTooltip(run);
      picked.mark(rows, currentPick()); // Moving text empties the ranges over it.
    }
    lit.mark(rows, hovered);
  });
  board.addEventListener("pointerleave", () => lit.mark(rows, (hovered = null)));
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
    document.removeEventListener("focusout", askForTheRest);
    sizes.disconnect();
    for (const marker of [lit, picked]) marker.mark(rows, null);
  };
}

export default { render };
