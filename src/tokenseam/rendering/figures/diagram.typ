// Typesets a `Diagram`, whose fields `rendering/diagram.py` describes.
#import "style.typ": *

// They are laid out in the pixels of a page whose tokens are 16 pixels high.
#let pixel = size / 16
#let word-edge = (paint: rgb("#888a"), thickness: pixel, dash: "densely-dashed")

#let border-of(style) = {
  if style.line == "" { return none }
  let dash = if style.is_dashed { "densely-dashed" }
  let line = (paint: rgb(style.line), thickness: pixel, dash: dash)
  if style.sides == none { line } else { style.sides.map(side => (side, line)).to-dict() }
}

#let draw-part(part) = {
  if part.style != "code" { return part.text }
  box(inset: (x: 2 * pixel), text(font: mono, size: 11 * pixel, dir: ltr, part.text))
}

// Some text on one line, in a box with a style. `shape` holds the box's size or its inset.
#let styled-box(label, ..shape) = {
  let style = label.style
  let paint = if style.color == "" { ink } else { legible(style.color) }
  if style.is_faded { paint = paint.transparentize(30%) }
  set text(size: calc.max(style.font_size, 1) * pixel, top-edge: 0.85em, bottom-edge: -0.15em)
  set text(fill: paint)
  set text(font: mono) if style.is_monospace
  let body = label.parts.map(draw-part).join()
  if style.is_struck { body = strike(body) }
  let radius = style.radius * pixel
  context box(
    ..shape,
    fill: if style.fill != "" { rgb(style.fill) },
    stroke: border-of(style),
    radius: if style.sides == none { radius } else { (bottom: radius) },
    align(center + horizon, box(width: room-for(body), body)),
  )
}

#let styled-label(label) = {
  styled-box(label, height: (label.style.font_size + 7) * pixel, inset: (x: 3 * pixel))
}

// Fills lines with `items`, and starts each line with `opening`. It needs a context.
#let flow(items, width, direction, opening: none) = {
  let room = width - measure(opening).width
  let lines = ()
  let used = 0pt
  for item in items {
    let own = measure(item).width
    if lines.len() == 0 or used + own > room {
      lines.push(if opening == none { () } else { (opening,) })
      used = 0pt
    }
    lines.last().push(fit(item, room))
    used += own
  }
  for line in lines {
    let row = stack(dir: direction-of(direction), ..line.map(item => align(top, item)))
    let aligned = align(side-of(direction), box(row))
    block(width: if width == unlimited { auto } else { 100% }, inset: (y: 6 * pixel), aligned)
  }
}

#let draw-piles(part, width) = {
  let rows(cells) = grid(rows: 28 * pixel, align: side-of(part.direction) + horizon, ..cells)
  let padded(cells) = box(inset: (x: 3 * pixel), rows(cells))
  let draw-pile(pile) = {
    let dir = direction-of(pile.direction)
    set text(dir: dir)
    let cell(labels) = box(stack(dir: dir, spacing: 2 * pixel, ..labels.map(styled-label)))
    padded(pile.cells.map(cell))
  }
  let names = padded(part.row_names.map(name => text(size: 12 * pixel, fill: quiet, name)))
  flow(part.piles.map(draw-pile), width, part.direction, opening: names)
}

#let draw-panel(panel) = {
  set text(dir: direction-of(panel.direction))
  let placed((where, label)) = {
    let (x, y, width, height) = where.map(length => length * pixel)
    if panel.direction == "rtl" { x = panel.width * pixel - x - width }
    place(top + left, dx: x, dy: y, styled-box(label, width: width, height: height))
  }
  box(width: panel.width * pixel, height: panel.height * pixel, panel.boxes.map(placed).join())
}

#let draw-diagram(part, width) = {
  let edge = if part.direction == "rtl" { (right: word-edge) } else { (left: word-edge) }
  let framed(panel) = box(inset: (x: 7 * pixel), stroke: if panel.has_edge { edge }, draw-panel(panel))
  let entry((sample, meaning)) = {
    let words = text(size: small, fill: quiet, meaning)
    box(grid(columns: 2, align: horizon, gutter: 0.3em, styled-label(sample), pad(right: 1em, words)))
  }
  draw-piles(part, width)
  flow(part.panels.map(framed), width, part.direction)
  flow(part.key.map(entry), width, "ltr")
}
