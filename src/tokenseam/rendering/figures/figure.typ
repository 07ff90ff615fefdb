// Stacks the blocks that `__init__.py` describes, on a page that is cropped to them.
#import "style.typ": *
#import "lines.typ": above, below, draw-items, draw-lines, first-baseline, margin-of, reach-of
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

// A word that is wider than `room` may break anywhere. It needs a context.
#let breakable(word, room) = {
  if measure(word).width > room { word.text.clusters().join("\u{200b}") } else { word }
}

// Small text that wraps.
#let prose(body, room) = {
  set text(size: small, top-edge: 0.95em, bottom-edge: -0.35em)
  set par(leading: 0.1em)
  show regex("\S{12,}"): word => context breakable(word, room)
  block(inset: (y: 0.15 * size), with-plain-signs(body))
}

#let longest-bar = 4 * size

// The part of a bar that is past its limit has another colour.
#let draw-bar(bar) = {
  let piece(share, color) = box(
    width: calc.max(share * longest-bar, 0.05 * size),
    height: 0.5 * size,
    radius: 0.1 * size,
    fill: rgb(color),
  )
  // The narrow space gives the bar the baseline of text, and all bars take the same room.
  "\u{202f}" + box(width: longest-bar + 0.1 * size, align(left, {
    piece(calc.min(bar.share, if bar.limit == none { 1 } else { bar.limit }), bar.color)
    if bar.limit != none {
      let rest-color = if bar.share > bar.limit { figure-data.over_limit } else { "#8882" }
      piece(calc.abs(bar.share - bar.limit), rest-color)
      let tick = line(angle: 90deg, length: 0.8 * size, stroke: 0.07 * size + ink)
      place(bottom + left, dx: bar.limit * longest-bar, dy: 0.15 * size, tick)
    }
  }))
}

#let styles = (plain: text, strong: strong, quiet: text.with(fill: quiet), code: text.with(font: mono))

// Draws a cell or a phrase of `rendering/phrases.py`.
#let draw-words(words) = {
  if type(words) == str { return [#words] }
  if type(words) == array { return [#words.map(draw-words).join()] }
  if words.type == "Text" { styles.at(words.style)(words.text) }
  if words.type == "Bar" { h(0.2em) + draw-bar(words) }
  if words.type == "Tile" { words.lines.map(draw-words).join(linebreak()) }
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

#let draw-text(part, width) = context {
  draw-lines(part.lines, width, margin-of(part.lines, width), reach-of(part.lines))
}

// Each row has a name beside its lines, and it may have a count and a bar.
#let draw-rows(part, width) = {
  let gutter = 0.7 * size
  let beside = text.with(size: small, top-edge: 1em)
  let name-of(row) = beside(fill: quiet, row.name)
  let figures = (
    row => align(right, beside(with-plain-signs(strong(row.count)))),
    row => beside([#if row.bar != none { draw-bar(row.bar) }]),
  )
  let widest(draw) = calc.max(..part.rows.map(row => room-for(draw(row))))
  figures = figures.filter(draw => widest(draw) > 0.2pt)
  let widest-name = widest(name-of)
  let widths = (calc.min(widest-name, part.names * size), ..figures.map(widest))
  let all-lines = part.rows.map(row => row.lines).flatten()
  let margin = margin-of(all-lines, width)
  let shared-reach = if part.shares_text { reach-of(all-lines) }
  let indent = widths.sum() + widths.len() * gutter
  let cells = ()
  for row in part.rows {
    let gap = if row.is_set_off { 0.6 * size } else { 0pt }
    // Letters that are set one by one lose their kerning, so a name that fits is left whole.
    let name = if widths.first() == widest-name { name-of(row) } else {
      show regex("[^-/ ]+"): word => context breakable(word, widths.first())
      set par(leading: 0.3em)
      name-of(row)
    }
    let level = pad.with(top: gap + first-baseline(row.lines.first()) - small, bottom: 0.3 * size)
    cells += (name, ..figures.map(draw => draw(row))).map(level)
    let reach = if part.shares_text { shared-reach } else { reach-of(row.lines) }
    cells.push(pad(top: gap, draw-lines(row.lines, width, margin, reach, indent: indent)))
  }
  let columns = (..widths, if width == unlimited { auto } else { 1fr })
  grid(columns: columns, column-gutter: gutter, ..cells)
}

#let draw-table(part, width) = {
  let (gutter, columns) = (0.9 * size, part.columns.len())
  let headings = part.columns.map(column => column.heading)
  let is-heading(y) = y == 0 and headings.join() != ""
  let draw-row(row) = if row.len() == columns { row.map(draw-words) } else {
    table.cell(colspan: columns, align: left, strong(draw-words(row)))
  }
  // A heading starts over the counts of its column, and not over the ends of their bars.
  let is-over-bars(x, y) = is-heading(y) and part.has_bars.at(x)
  let side(x, y) = if part.columns.at(x).kind != "figures" or is-over-bars(x, y) { left } else { right }
  let cells = table(
    columns: columns,
    align: (x, y) => side(x, y) + if is-heading(y) { bottom } else { top },
    inset: (x, _) => (left: if x == 0 { 0pt } else { gutter }, right: 0pt, y: 0.08 * size),
    stroke: (_, y) => if is-heading(y) { (bottom: 0.04 * size + faint) },
    ..if is-heading(0) { headings.map(styles.quiet) },
    ..part.rows.map(draw-row).flatten(),
  )
  // Cells wrap until a column is 6 em wide. Past that, the whole table shrinks.
  let widest = calc.max(width, columns * 6 * size)
  let own = calc.min(room-for(prose(cells, unlimited)), widest)
  let room = widest / columns - gutter
  block(inset: (bottom: 0.3 * size), fit(box(width: own, prose(cells, room)), width))
}

// A sample is a list of items, a bar, or the colour scale of a heat map.
#let draw-sample(sample) = {
  if type(sample) == dictionary {
    if sample.type == "Bar" { return draw-bar(sample) }
    let fill = gradient.linear(..sample.colors.map(rgb), space: rgb)
    return sample.limits.join([ #box(width: 5 * size, height: 0.6 * size, baseline: 0.25 * size, fill: fill) ])
  }
  set text(size: size, top-edge: above, bottom-edge: -below)
  box(baseline: 0.15 * size, draw-items(sample, unlimited))
}

#let draw-legend(part, width) = {
  let entry(one) = box[#draw-sample(one.sample)#h(0.4em)#text(fill: quiet, one.meaning)]
  prose(part.entries.map(entry).join(h(1.3em, weak: true)), width)
}

#let drawers = (
  Prose: draw-prose,
  Note: draw-note,
  Lines: draw-text,
  Rows: draw-rows,
  Table: draw-table,
  Legend: draw-legend,
  Diagram: draw-diagram,
)
#let draw-block(part, width) = drawers.at(part.type)(part, width)

// The figure is as wide as its widest line. Notes wrap, and so ask for only a modest width.
#context {
  let natural(part) = {
    let width = measure(draw-block(part, unlimited)).width + 0.5pt
    if part.type == "Note" { calc.min(width, 28 * size) } else { width }
  }
  let widest = calc.max(size, ..figure-data.blocks.map(natural))
  let width = calc.min(widest, figure-data.width * 1pt - 2 * page.margin)
  block(width: width, figure-data.blocks.map(part => draw-block(part, width)).join())
}
