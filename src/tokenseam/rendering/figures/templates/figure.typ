// Stacks the blocks that `blocks.py` describes, on a page that is cropped to them.
#import "style.typ": *
#import "lines.typ": above, below, draw-items, draw-line, first-baseline
#import "panels.typ": draw-columns, draw-panels, styled-chip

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

#let draw-heading(part, width) = {
  let name = if part.name != "" { strong(part.name) + " " }
  prose(name + text(fill: quiet, part.details), width)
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

// The rows of a comparison: each has a name beside its lines.
#let draw-rows(part, width) = {
  let gutter = 0.7 * size
  let name-of(row) = text(size: small, fill: quiet, top-edge: 1em, row.name)
  let widest-name = calc.max(..part.rows.map(row => room-for(name-of(row))))
  let name-width = calc.min(widest-name, 0.35 * width)
  let cells = ()
  for row in part.rows {
    let gap = if row.is_set_off { 0.6 * size } else { 0pt }
    // Letters that are set one by one lose their kerning, so a name that fits is left whole.
    let name = if name-width == widest-name { name-of(row) } else {
      show regex("."): letter => letter + "\u{200b}"
      set par(leading: 0.3em)
      name-of(row)
    }
    cells.push(pad(top: gap + first-baseline(row.lines.first()) - small, bottom: 0.3 * size, name))
    cells.push(pad(top: gap, draw-lines(row, width, indent: name-width + gutter)))
  }
  let columns = (name-width, if width == unlimited { auto } else { 1fr })
  grid(columns: columns, column-gutter: gutter, ..cells)
}

#let draw-table(part, width) = {
  let (headings, ..rows) = part.rows
  let gutter = 0.9 * size
  let side(x) = if x < part.left_columns { left } else { right }
  let cells = table(
    columns: headings.len(),
    align: (x, y) => side(x) + if y == 0 { bottom } else { top },
    inset: (x, _) => (left: if x == 0 { 0pt } else { gutter }, right: 0pt, y: 0.08 * size),
    stroke: (_, y) => if y == 0 { (bottom: 0.04 * size + faint) },
    ..headings.map(cell => text(fill: quiet, cell)),
    ..rows.flatten(),
  )
  // Cells wrap until a column is 6 em wide. Past that, the whole table shrinks.
  let widest = calc.max(width, headings.len() * 6 * size)
  let own = calc.min(room-for(prose(cells, unlimited)), widest)
  let room = widest / headings.len() - gutter
  block(inset: (bottom: 0.3 * size), fit(box(width: own, prose(cells, room)), width))
}

// A sample is a list of items, a chip of an explanation, or the colour scale of a heat map.
#let draw-sample(sample) = {
  if type(sample) == dictionary and "style" in sample { return styled-chip(sample) }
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
  heading: draw-heading,
  note: draw-note,
  lines: draw-lines,
  rows: draw-rows,
  table: draw-table,
  legend: draw-legend,
  columns: draw-columns,
  panels: draw-panels,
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
