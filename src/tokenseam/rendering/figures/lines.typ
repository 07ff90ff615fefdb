// Typesets the lines that `lines.py` describes, and the items in them.
#import "style.typ": *

// A run's shade reaches this far above and below the baseline, whatever font draws it.
#let above = 1.1 * size
#let below = 0.45 * size
#let lane-height = 1.2 * size
#let caption-height = 1.1 * size
#let line-gap = 0.3 * size

#let joiner = "\u{2060}"
#let direction-marks = (ltr: "\u{200e}", rtl: "\u{200f}")
#let mark-of(direction) = if direction != none { direction-marks.at(direction) }

// Gives a line the height of a run, even if it holds only chips.
#let strut = box(width: 0pt, height: above + below, baseline: below) + joiner

// Draws `body` at this point of the line, and takes no room.
#let anchor(body) = joiner + box(width: 0pt, height: 0pt, body) + joiner

#let code-text = text.with(font: mono, dir: ltr, top-edge: 0.8em, bottom-edge: -0.2em)

#let pen(line) = (
  paint: rgb(line.color),
  thickness: line.thickness * size,
  dash: if line.dash != "solid" { "densely-" + line.dash },
)

// Several colours are stripes, one for each token of a split character.
#let paint-of(colors) = {
  if colors.len() == 0 { return none }
  if colors.len() == 1 { return rgb(colors.first()) }
  let stops = ()
  for (i, color) in colors.enumerate() {
    for edge in (i, i + 1) { stops.push((rgb(color), edge / colors.len() * 100%)) }
  }
  gradient.linear(..stops, relative: "self", space: rgb)
}

// Runs and chips

// Underlines a split character with a tick for each of its tokens.
#let with-ticks(body, ticks) = context {
  let paint = rgb(ticks.color)
  let thickness = 0.15 * size
  let offset = below - thickness / 2
  if ticks.count == none { return underline(stroke: paint + thickness, offset: offset, body) }

  let share = measure(body).width / ticks.count
  if ticks.count > 3 or share >= 0.14 * size {
    let gap = calc.min(0.08 * size, 0.4 * share)
    let dash = (array: (share - gap, gap), phase: -gap / 2)
    return underline(stroke: (paint: paint, thickness: thickness, dash: dash), offset: offset, body)
  }
  // Under a narrow character, the ticks are stacked.
  let stacked = body
  for i in range(ticks.count) {
    let offset = below - (i + 0.3) * 0.11 * size
    stacked = underline(stroke: paint + 0.05 * size, offset: offset, stacked)
  }
  stacked
}

// Applies all of a look but its fill and its outline, whose shapes differ for runs and chips.
#let with-marks(body, look) = {
  if look.italic { body = text(style: "italic", body) }
  if look.faded { body = text(fill: quiet, body) }
  for line in look.lines {
    let inset = line.thickness * size / 2
    if line.place == "above" { body = overline(stroke: pen(line), offset: inset - above, body) }
    if line.place == "below" { body = underline(stroke: pen(line), offset: below - inset, body) }
    if line.place == "through" { body = strike(stroke: pen(line), offset: -0.3 * size, body) }
  }
  if look.ticks != none { body = with-ticks(body, look.ticks) }
  body
}

#let outline-of(look) = {
  let outlines = look.lines.filter(line => line.place == "around")
  if outlines.len() > 0 { pen(outlines.last()) }
}

#let draw-chip(chip) = {
  let pill = box(
    inset: (x: 0.3 * size),
    outset: (y: 0.18 * size),
    radius: 0.5 * size,
    fill: paint-of(chip.look.fills),
    stroke: outline-of(chip.look),
    with-marks(code-text(size: small, chip.text), chip.look),
  )
  box(inset: (x: 0.15 * size), strut + pill)
}

#let bar-offset(lane) = below + 0.2 * size + lane * lane-height

#let draw-run(run) = {
  let draw-part(part) = {
    // A null stands for an empty box.
    let body = part.text.split("\u{0}").join(joiner + box())
    if part.is_sign { text(font: mono, fill: quiet, body) } else { body }
  }
  let body = highlight(
    fill: paint-of(run.look.fills),
    stroke: outline-of(run.look),
    top-edge: above,
    bottom-edge: -below,
    with-marks(run.parts.map(draw-part).join(), run.look),
  )
  for bar in run.bars {
    let offset = bar-offset(bar.lane)
    body = underline(stroke: pen(bar.line), offset: offset, body)
    if bar.tint != none {
      let height = 0.95 * size
      body = underline(stroke: rgb(bar.tint) + height, offset: offset + height / 2, body)
    }
  }
  if run.bars.len() == 0 { return body }
  // A deep edge makes room under only the row of the paragraph that the run is in.
  text(bottom-edge: -bar-offset(calc.max(..run.bars.map(bar => bar.lane + 1))) + 0.2 * size, body)
}

#let draw-cut(cut) = {
  let (start, end) = ((0pt, -cut.top * size), (0pt, -cut.bottom * size))
  anchor(place(top + left, line(start: start, end: end, stroke: pen(cut.line))))
}

// Labels and captions

#let label-text(label) = {
  set text(size: small, weight: "bold", fill: legible(label.color), dir: ltr, top-edge: 0.8em)
  with-plain-signs(label.text)
}

#let lane-name(label) = text(size: small, fill: quiet, top-edge: 0.8em, label.lane_name)

// A label starts under the first letter of its annotation, but stays within the figure. The first
// of a set also puts the set's name in the margin, which ends at `indent`.
#let draw-label(label, figure-width, indent, margin) = {
  let placed = context {
    let natural = room-for(label-text(label))
    let body = fit(box(width: natural, align(left, label-text(label))), figure-width)
    let width = calc.min(natural, figure-width)
    let x = here().position().x - page.margin
    let wanted = if label.direction == "rtl" { x - width } else { x }
    let start = calc.max(0pt, calc.min(wanted, figure-width - width))
    let hang = place.with(top + left, dy: bar-offset(label.lane) + 0.18 * size)
    hang(dx: start - x, body)
    if label.lane_name != none {
      let name = box(width: room-for(lane-name(label)), lane-name(label))
      hang(dx: indent - margin - x, fit(name, margin - 0.3 * size))
    }
  }
  mark-of(label.letter_direction) + anchor(placed)
}

// Centres `body`, which is `item` drawn, under the item's caption. It needs a context.
#let with-caption(body, item) = {
  let caption = code-text(size: small, fill: quiet, item.caption)
  let body = text(dir: direction-of(item.direction), body)
  let own = measure(body).width
  let width = calc.max(own, measure(caption).width) + 0.5 * size
  let rule = line(length: width - 0.35 * size, stroke: 0.03 * size + faint)
  let drawn = item.items.filter(one => one.kind != "label")
  let ends = (drawn.first(), drawn.last())
  if item.direction == "rtl" { ends = ends.rev() }

  box(width: width, {
    let centred = box(width: width, align(center, caption))
    place(top + center, dy: 0.1 * size - caption-height, centred)
    place(top + center, dy: -0.12 * size, rule)
    // Bars go on to the edges of the box, so that they are unbroken from token to token.
    for (side, end) in (left, right).zip(ends) {
      for bar in end.at("bars", default: ()) {
        let stub = line(length: (width - own) / 2, stroke: pen(bar.line))
        place(top + side, dy: above + bar-offset(bar.lane), stub)
      }
    }
    align(center, body)
  })
}

// Lines

// Of the `figure-width`, the items have all but the `indent`.
#let draw-items(items, figure-width, indent: 0pt, margin: 0pt) = {
  let draw(items) = draw-items(items, figure-width, indent: indent, margin: margin)
  let room = figure-width - indent
  for item in items {
    if item.kind == "run" {
      draw-run(item)
    } else if item.kind == "label" {
      draw-label(item, figure-width, indent, margin)
    } else if item.kind == "cut" {
      draw-cut(item)
    } else if item.kind == "chip" {
      context fit(draw-chip(item), room)
    } else if item.kind == "captioned" {
      // A box has no direction of its own, so marks on its sides order it.
      let mark = mark-of(item.direction)
      let body = draw(item.items)
      mark + context { fit(with-caption(body, item), room) } + mark
    } else if item.kind == "room" {
      context {
        let wanted = calc.max(item.ems * size, room-for(draw(item.chips)))
        box(width: calc.min(wanted, room), draw(item.chips))
      }
    }
  }
}

#let labels-of(line) = {
  line.items.map(item => item.at("items", default: item)).flatten().filter(one => one.kind == "label")
}

// How far the baseline of a line's first row is from the line's top.
#let first-baseline(line) = line-gap / 2 + above + if line.has_captions { caption-height }

#let draw-line(line, figure-width, ..indents) = {
  let inset = (top: first-baseline(line) - above, bottom: line-gap / 2)
  set text(dir: direction-of(line.direction), top-edge: above, bottom-edge: -below)
  set par(leading: inset.top + inset.bottom)
  if figure-width == unlimited {
    // The time to lay out an unbroken line grows with its square, so it is measured in pieces.
    stack(dir: ltr, ..line.items.chunks(50).map(items => box(draw-items(items, unlimited, ..indents))))
    // Labels take no room in the line, but the figure must be wide enough for each.
    for label in labels-of(line) { block(label-text(label)) }
  } else {
    block(width: 100%, inset: inset, par(draw-items(line.items, figure-width, ..indents)))
  }
}

// The room for the names of lanes, beside some lines. It needs a context.
#let margin-of(lines, figure-width) = {
  let named = lines.map(labels-of).flatten().filter(label => label.lane_name != none)
  let widest = calc.max(0pt, ..named.map(label => room-for(lane-name(label)) + 0.6 * size))
  calc.min(widest, 0.25 * figure-width)
}

// Right-to-left lines end at the longest of them, or a short one would be far from all else.
#let reach-of(lines) = {
  if lines.all(line => line.direction != "rtl") { return unlimited }
  calc.max(..lines.map(line => measure(draw-line(line, unlimited)).width)) + 0.5pt
}

// Lines with the same `margin` and `reach` line up.
#let draw-lines(lines, figure-width, margin, reach, indent: 0pt) = {
  let draw(line) = draw-line(line, figure-width, indent: indent + margin, margin: margin)
  let room = calc.min(figure-width - indent - margin, reach)
  let body = lines.map(draw).join()
  pad(left: margin, if figure-width == unlimited { body } else { block(width: room, body) })
}
