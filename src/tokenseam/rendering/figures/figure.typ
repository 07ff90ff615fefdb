// Stacks the blocks that `__init__.py` describes, on a page that is cropped to them.
#import "style.typ": *
#import "lines.typ": above, below, draw-items, draw-line, first-baseline
#import "diagram.typ": draw-diagram

#set document(title: figure-data.title, date: none)
#set page(
  width: auto,
  height: auto,
  margin: 0.3 * size,
  fill: if figure-data.paper != none { rgb(figure-data.paper) },
)
#set text(
  font: figure-data.fonts,
  size: size,
  fill: ink,
  overhang: false,
  cjk-latin-spacing: none,
  hyphenate: false,
)
#set par(linebreaks: "simple")
#set block(spacing: 0pt)
#set underline(evade: false)
#set overline(evade: false)

// Small text that wraps. A word that is wider than `room` may break anywhere.
#let prose(body, room) = {
  set text(size: small, top-edge: 0.95em, bottom-edge: -0.35em)
  set par(leading: 0.1em)
  show regex("\S{12,}"): word => context {
    if measure(word).width > room { word.text.clusters().join("\u{200b}") } else { word }
  }
  block(inset: (y: 0.15 * size), body)
}

#let longest-bar = 5 * size

#let draw-words(words) = for word in words {
  if word.style == "bar" {
    let width = calc.max(word.share * longest-bar, 0.05 * size)
    box(width: width, height: 0.5 * size, baseline: 0.24 * size, radius: 0.1 * size, fill: rgb(word.color))
  } else if word.style == "strong" {
    strong(word.text)
  } else if word.style == "quiet" {
    text(fill: quiet, word.text)
  } else if word.style == "code" {
    text(font: mono, size: 0.9em, word.text)
  } else {
    word.text
  }
}

#let draw-prose(part, width) = {
  pad(top: if part.is_set_off { 0.35 * size } else { 0pt }, prose(draw-words(part.words), width))
}

#let draw-note(part, width) = {
  let body = if part.label == "" { part.text } else [#strong(part.label) #part.text]
  let rule = (left: 0.18 * size + rgb(part.color))
  let ruled = block(stroke: rule, inset: (left: 0.5 * size), prose(body, width - size))
  pad(y: 0.15 * size, left: 0.09 * size, ruled)
}

#let draw-lines(part, width, indent: 0pt) = {
  for line in part.lines { draw-line(line, width, indent: indent) }
}

// Each row has a name beside its lines, and it may have a count and a bar.
#let draw-rows(part, width) = {
  let gutter = 0.7 * size
  let beside = text.with(size: small, top-edge: 1em)
  let name-of(row) = beside(fill: quiet, row.name)
  let figures = (
    row => align(right, beside(strong(row.count))),
    row => beside([#draw-words(row.bar)]),
  )
  let widest(draw) = calc.max(..part.rows.map(row => room-for(draw(row))))
  figures = figures.filter(draw => widest(draw) > 0.2pt)
  let widest-name = widest(name-of)
  let widths = (calc.min(widest-name, 0.35 * width), ..figures.map(widest))
  let indent = widths.sum() + widths.len() * gutter
  let cells = ()
  for row in part.rows {
    let gap = if row.is_set_off { 0.6 * size } else { 0pt }
    // Letters that are set one by one lose their kerning, so a name that fits is left whole.
    let name = if widths.first() == widest-name { name-of(row) } else {
      show regex("."): letter => letter + "\u{200b}"
      set par(leading: 0.3em)
      name-of(row)
    }
    let level = pad.with(top: gap + first-baseline(row.lines.first()) - small, bottom: 0.3 * size)
    cells += (name, ..figures.map(draw => draw(row))).map(level)
    cells.push(pad(top: gap, draw-lines(row, width, indent: indent)))
  }
  let columns = (..widths, if width == unlimited { auto } else { 1fr })
  grid(columns: columns, column-gutter: gutter, ..cells)
}

#let draw-table(part, width) = {
  let (gutter, columns) = (0.9 * size, part.is_flush_right.len())
  let is-heading(y) = y == 0 and part.headings.len() > 0
  let draw-cell(lines, span) = table.cell(colspan: span)[#lines.map(draw-words).join(linebreak())]
  let side(x) = if part.is_flush_right.at(x) { right } else { left }
  let cells = table(
    columns: columns,
    align: (x, y) => side(x) + if is-heading(y) { bottom } else { top },
    inset: (x, _) => (left: if x == 0 { 0pt } else { gutter }, right: 0pt, y: 0.08 * size),
    stroke: (_, y) => if is-heading(y) { (bottom: 0.04 * size + faint) },
    ..part.headings.map(heading => text(fill: quiet, heading)),
    ..part.rows.map(row => row.map(cell => draw-cell(cell, columns - row.len() + 1))).flatten(),
  )
  // Cells wrap until a column is 6 em wide. Past that, the whole table shrinks.
  let widest = calc.max(width, columns * 6 * size)
  let own = calc.min(room-for(prose(cells, unlimited)), widest)
  let room = widest / columns - gutter
  block(inset: (bottom: 0.3 * size), fit(box(width: own, prose(cells, room)), width))
}

// A sample is a list of items, or the colour scale of a heat map.
#let draw-sample(sample) = {
  set text(size: size, top-edge: above, bottom-edge: -below)
  let body = if type(sample) == array { draw-items(sample, unlimited) } else {
    let fill = gradient.linear(..sample.colors.map(rgb), space: rgb)
    [#sample.low #box(width: 6 * size, height: 0.8 * size, fill: fill) #sample.high]
  }
  box(scale(80%, reflow: true, body))
}

#let draw-legend(part, width) = {
  let entry(one) = box[#draw-sample(one.sample)#h(0.4em)#text(fill: quiet, one.meaning)]
  prose(part.entries.map(entry).join(h(1.3em, weak: true)), width)
}

#let drawers = (
  prose: draw-prose,
  note: draw-note,
  lines: draw-lines,
  rows: draw-rows,
  table: draw-table,
  legend: draw-legend,
  diagram: draw-diagram,
)
#let draw-block(part, width) = drawers.at(part.kind)(part, width)

// The figure is as wide as its widest line. Notes wrap, and so ask for only a modest width.
#context {
  let natural(part) = {
    let width = measure(draw-block(part, unlimited)).width + 0.5pt
    if part.kind == "note" { calc.min(width, 28 * size) } else { width }
  }
  let widest = calc.max(size, ..figure-data.blocks.map(natural))
  let width = calc.min(widest, figure-data.width * 1pt - 2 * page.margin)
  block(width: width, figure-data.blocks.map(part => draw-block(part, width)).join())
}
