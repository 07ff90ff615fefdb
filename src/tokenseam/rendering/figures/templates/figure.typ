// Typesets the blocks that `blocks.py` describes. All text arrives as JSON, so it is never source.
#let figure-data = json(bytes(sys.inputs.figure))
#let size = figure-data.font_size * 1pt
#let ink = rgb(figure-data.ink)
#let quiet = ink.transparentize(30%)
#let mono = ("DejaVu Sans Mono", ..figure-data.fonts)

// A run's shade reaches this far above and below the baseline, whatever font draws it.
#let above = 1.1 * size
#let below = 0.45 * size
#let lane-height = 1.05 * size
#let caption-height = 0.95 * size
#let small = 0.75 * size
#let tiny = 0.62 * size
#let joiner = "\u{2060}"

#set document(title: figure-data.title, date: none)
#set page(
  width: auto,
  height: auto,
  margin: 0.3 * size,
  fill: if figure-data.paper == none { none } else { rgb(figure-data.paper) },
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

#let pen(line) = (
  paint: rgb(line.color),
  thickness: line.thickness * size,
  dash: if line.dash == "solid" { none } else { "densely-" + line.dash },
)

// Several colours are stripes, one for each token of a split character.
#let paint-of(colors, relative: "self") = if colors.len() == 0 { none } else if colors.len() == 1 {
  rgb(colors.first())
} else {
  let stops = colors.enumerate().map(((i, color)) => (i, i + 1).map(edge => (
    rgb(color),
    edge / colors.len() * 100%,
  )))
  gradient.linear(..stops.join(), relative: relative, space: rgb)
}

// Draws `body` at this point of the line, and takes no room.
#let anchor(body) = joiner + box(width: 0pt, height: 0pt, body) + joiner

#let with-ticks(body, ticks) = context {
  let (paint, thickness) = (rgb(ticks.color), 0.15 * size)
  let offset = below - thickness / 2
  if ticks.count == none { return underline(stroke: paint + thickness, offset: offset, body) }
  let share = measure(body).width / ticks.count
  let gap = calc.min(0.08 * size, 0.4 * share)
  if ticks.count > 3 or share >= 0.14 * size {
    let dash = (array: (share - gap, gap), phase: -gap / 2)
    return underline(stroke: (paint: paint, thickness: thickness, dash: dash), offset: offset, body)
  }
  // Under a narrow character, the ticks are stacked.
  let stacked = body
  for i in range(ticks.count) {
    stacked = underline(stroke: paint + 0.05 * size, offset: below - (i + 0.3) * 0.11 * size, stacked)
  }
  stacked
}

#let with-look(body, look) = {
  if look.italic { body = text(style: "italic", body) }
  if look.faded { body = text(fill: ink.transparentize(45%), body) }
  let outline = none
  for line in look.lines {
    let inset = line.thickness * size / 2
    if line.place == "around" { outline = pen(line) }
    if line.place == "above" { body = overline(stroke: pen(line), offset: inset - above, body) }
    if line.place == "below" { body = underline(stroke: pen(line), offset: below - inset, body) }
    if line.place == "through" { body = strike(stroke: pen(line), offset: -0.3 * size, body) }
  }
  if look.ticks != none { body = with-ticks(body, look.ticks) }
  let fill = paint-of(look.fills)
  highlight(fill: fill, stroke: outline, top-edge: above, bottom-edge: -below, body)
}

#let bar-offset(lane) = below + 0.2 * size + lane * lane-height

#let with-bars(body, bars, extent: 0pt) = {
  for bar in bars {
    body = underline(stroke: pen(bar.line), offset: bar-offset(bar.lane), extent: extent, body)
  }
  body
}

#let label-text(label) = text(
  size: tiny,
  weight: "bold",
  fill: rgb(label.color),
  dir: ltr,
  top-edge: 0.8em,
  label.text,
)

// A label starts under the first letter of its annotation, but stays within the figure.
#let annotation-label(label, figure-width) = anchor(context {
  let body = label-text(label)
  let width = measure(body).width
  let x = here().position().x - page.margin
  let wanted = if label.direction == "rtl" { x - width } else { x }
  let dx = calc.max(0pt, calc.min(wanted, figure-width - width)) - x
  place(top + left, dx: dx, dy: bar-offset(label.lane) + 0.14 * size, box(width: width + 1pt, align(left, body)))
})

// Both captions and chips are boxes, so marks on their sides tell which way they are ordered.
#let with-caption(body, item) = context {
  let caption = text(font: mono, size: tiny, fill: quiet, dir: ltr, top-edge: 0.8em, bottom-edge: -0.2em, item.caption)
  let direction = if item.direction == "rtl" { rtl } else { ltr }
  let own = measure(text(dir: direction, body)).width
  let width = calc.max(own, measure(caption).width) + 0.35 * size
  let mark = if item.direction == none { "" } else if direction == rtl { "\u{200f}" } else { "\u{200e}" }
  let inside = {
    let rule = line(length: width - 0.2 * size, stroke: 0.03 * size + ink.transparentize(60%))
    place(top + center, dy: -caption-height + 0.1 * size, box(width: width, align(center, caption)))
    place(top + center, dy: -0.12 * size, rule)
    let strut = box(width: 0pt, height: above)  // A chip is lower than a run.
    align(center, text(dir: direction, strut + joiner + with-bars(body, item.bars, extent: (width - own) / 2)))
  }
  mark + box(width: width, inside) + mark
}

#let chip(item) = {
  let body = text(font: mono, size: 0.68 * size, dir: ltr, top-edge: 0.8em, bottom-edge: -0.2em, item.text)
  if item.look.italic { body = text(style: "italic", body) }
  if item.look.faded { body = text(fill: ink.transparentize(45%), body) }
  let outlines = item.look.lines.filter(line => line.place == "around")
  box(inset: (x: 0.15 * size), box(
    inset: (x: 0.3 * size),
    outset: (y: 0.18 * size),
    radius: 0.5 * size,
    fill: paint-of(item.look.fills),
    stroke: pen(outlines.last()),
    body,
  ))
}

#let draw-item(item, figure-width) = {
  if item.kind == "break" { return "\u{200b}" }
  if item.kind == "cut" {
    let reach = (start: (0pt, -item.top * size), end: (0pt, -item.bottom * size))
    return anchor(place(top + left, line(..reach, stroke: pen(item.line))))
  }
  if item.kind == "room" {
    let draw(chips) = chips.map(one => draw-item(one, figure-width)).join()
    return context box(width: calc.max(..item.rivals.map(one => measure(draw(one)).width)), draw(item.chips))
  }
  let body = if item.kind == "chip" { chip(item) } else {
    let parts = item.parts.map(part => if part.is_sign { text(font: mono, fill: quiet, part.text) } else { part.text })
    with-look(parts.join(), item.look)
  }
  for label in item.labels { label.mark + annotation-label(label, figure-width) }
  if item.caption == none { with-bars(body, item.bars) } else { with-caption(body, item) }
}

#let draw-line(line, figure-width) = {
  let room-above = if line.has_captions { caption-height } else { 0pt }
  let room-below = if line.lanes > 0 { line.lanes * lane-height + 0.1 * size } else { 0pt }
  let gap = 0.3 * size
  set text(dir: if line.direction == "rtl" { rtl } else { ltr }, top-edge: above, bottom-edge: -below)
  set par(leading: room-above + room-below + gap)
  let body = line.items.map(item => draw-item(item, figure-width)).join()
  let width = if figure-width == 0pt { auto } else { 100% }
  block(width: width, inset: (top: room-above + gap / 2, bottom: room-below + gap / 2), par(body))
  // Labels take no room in the line, but the figure must be wide enough for each.
  if figure-width == 0pt {
    for item in line.items { item.at("labels", default: ()).map(label-text).map(block).join() }
  }
}

// Columns and panels are laid out in the pixels of a page whose tokens are 16 pixels high.
#let pixel = size / 16
#let direction-of(name) = if name == "rtl" { rtl } else { ltr }
#let word-edge = (paint: rgb("#888a"), thickness: pixel, dash: "densely-dashed")

// Some text on one line, in a box with a style. `shape` holds the box's size or its inset.
#let styled-box(label, ..shape) = {
  let style = label.style
  let paint = if style.color == "" { ink } else { rgb(style.color) }
  if style.is_faded { paint = paint.transparentize(30%) }
  set text(size: calc.max(style.font_size, 1) * pixel, fill: paint, top-edge: 0.85em, bottom-edge: -0.15em)
  set text(font: mono) if style.is_monospace
  let byte(part) = box(inset: (x: 2 * pixel), text(font: mono, size: 11 * pixel, dir: ltr, part.text))
  let body = label.parts.map(part => if part.is_byte { byte(part) } else { part.text }).join()
  if style.is_struck { body = strike(body) }
  let stroke = if style.line != "" {
    let line = (paint: rgb(style.line), thickness: pixel, dash: if style.is_dashed { "densely-dashed" })
    if style.sides == none { line } else { style.sides.map(side => (side, line)).to-dict() }
  }
  let radius = style.radius * pixel
  context box(
    ..shape,
    fill: if style.fill != "" { rgb(style.fill) },
    stroke: stroke,
    radius: if style.sides == none { radius } else { (bottom: radius) },
    align(center + horizon, box(width: measure(body).width + 0.1pt, body)),
  )
}

#let styled-chip(label) = styled-box(label, height: (label.style.font_size + 7) * pixel, inset: (x: 3 * pixel))

// Fills lines with `items`, each after `opening`. An item that is wider than a line is shrunk.
#let flow(items, width, direction, opening: none) = {
  let room = width - measure(opening).width
  let (lines, used) = ((), 0pt)
  for item in items {
    let own = measure(item).width
    if width != 0pt and own > room { item = scale(room / own * 100%, reflow: true, item) }
    if lines.len() == 0 or (width != 0pt and used + own > room) {
      lines.push(if opening == none { () } else { (opening,) })
      used = 0pt
    }
    lines.last().push(item)
    used += own
  }
  let side = if direction == "rtl" { right } else { left }
  for line in lines {
    let row = stack(dir: direction-of(direction), ..line.map(item => align(top, item)))
    block(width: if width == 0pt { auto } else { 100% }, inset: (y: 6 * pixel), align(side, box(row)))
  }
}

#let draw-columns(part, width) = {
  let side = if part.direction == "rtl" { right } else { left }
  let rows(cells, padding) = box(inset: (x: padding), grid(rows: 28 * pixel, align: side + horizon, ..cells))
  let names = rows(part.names.map(name => pad(x: 3 * pixel, text(size: 12 * pixel, fill: quiet, name))), 0pt)
  let column(one) = {
    set text(dir: direction-of(one.direction))
    let cell(chips) = box(stack(dir: direction-of(one.direction), spacing: 2 * pixel, ..chips.map(styled-chip)))
    rows(one.cells.map(cell), 3 * pixel)
  }
  flow(part.columns.map(column), width, part.direction, opening: names)
}

#let draw-panels(part, width) = {
  let panel((i, one)) = {
    set text(dir: direction-of(one.direction))
    let boxes = one.boxes.map(label => {
      let (x, y, w, h) = label.where.map(length => length * pixel)
      let dx = if one.direction == "rtl" { one.width * pixel - x - w } else { x }
      place(top + left, dx: dx, dy: y, styled-box(label, width: w, height: h))
    })
    let side = if part.direction == "rtl" { "right" } else { "left" }
    let stroke = if i > 0 and one.has_edge { ((side): word-edge) }
    box(inset: (x: 7 * pixel), stroke: stroke, box(width: one.width * pixel, height: one.height * pixel, boxes.join()))
  }
  flow(part.panels.enumerate().map(panel), width, part.direction)
}

#let draw-sample(sample) = {
  if type(sample) == dictionary and "style" in sample { return styled-chip(sample) }
  set text(size: size, top-edge: above, bottom-edge: -below)
  let body = if type(sample) == array { sample.map(item => draw-item(item, 0pt)).join() } else {
    let bar = box(width: 6 * size, height: 0.8 * size, fill: gradient.linear(..sample.colors.map(rgb), space: rgb))
    [#sample.low #bar #sample.high]
  }
  box(scale(80%, reflow: true, body))
}

// With a width of zero, a block is drawn on unbroken lines so that it can be measured.
#let draw-block(part, width) = {
  let prose(body) = {
    set text(size: small, top-edge: 0.95em, bottom-edge: -0.35em)
    set par(leading: 0.1em)
    block(inset: (y: 0.15 * size), body)
  }
  if part.kind == "heading" {
    prose[#strong(part.name) #text(fill: quiet, part.details)]
  } else if part.kind == "lines" {
    part.lines.map(line => draw-line(line, width)).join()
  } else if part.kind == "rows" {
    let cells = part.rows.map(row => {
      let first = row.lines.first()
      let top = (if first.has_captions { caption-height } else { 0pt }) + 0.15 * size + above - small
      let name = pad(top: top, text(size: small, fill: quiet, top-edge: 1em, row.name))
      let gap = if row.is_set_off { 0.6 * size } else { 0pt }
      (name, row.lines.map(line => draw-line(line, width)).join()).map(cell => pad(top: gap, cell))
    })
    let columns = (auto, if width == 0pt { auto } else { 1fr })
    grid(columns: columns, column-gutter: 0.7 * size, ..cells.flatten())
  } else if part.kind == "columns" {
    draw-columns(part, width)
  } else if part.kind == "panels" {
    draw-panels(part, width)
  } else if part.kind == "table" {
    let (headings, ..rows) = part.rows
    prose(table(
      columns: headings.len(),
      align: (x, _) => bottom + if x < part.left_columns { left } else { right },
      inset: (x, _) => (left: if x == 0 { 0pt } else { 0.9 * size }, right: 0pt, y: 0.08 * size),
      stroke: (_, y) => if y == 0 { (bottom: 0.04 * size + ink.transparentize(60%)) },
      ..headings.map(cell => text(fill: quiet, cell)),
      ..rows.flatten(),
    ))
    v(0.3 * size)
  } else if part.kind == "legend" {
    let entry(one) = box[#draw-sample(one.sample)#h(0.4em)#text(fill: quiet, one.meaning)]
    prose(part.entries.map(entry).join(h(1.3em, weak: true)))
  } else if part.kind == "note" {
    let body = if part.label == "" { part.text } else [#strong(part.label) #part.text]
    let rule = (left: 0.18 * size + rgb(part.color))
    pad(top: 0.2 * size, left: 0.09 * size, block(stroke: rule, inset: (left: 0.5 * size), prose(body)))
  } else {
    panic("unknown block " + part.kind)
  }
}

// The figure is as wide as its widest line. Notes wrap, and so ask for only a modest width.
#context {
  let natural(part) = {
    let width = measure(draw-block(part, 0pt)).width + 0.5pt
    if part.kind == "note" { calc.min(width, 28 * size) } else { width }
  }
  let widest = calc.max(size, ..figure-data.blocks.map(natural))
  let width = calc.min(widest, figure-data.width * 1pt - 2 * page.margin)
  block(width: width, figure-data.blocks.map(part => draw-block(part, width)).join())
}
