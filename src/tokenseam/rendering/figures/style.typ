// The figure's data, and the sizes, colours and helpers that the other files share.
// All text arrives as JSON, so it is never source.
#let figure-data = json(bytes(sys.inputs.figure))

#let size = figure-data.font_size * 1pt
// At the default size, this is 11 pixels. No text is smaller.
#let small = 0.75 * size
#let ink = rgb(figure-data.ink)
#let quiet = ink.transparentize(30%)
#let faint = ink.transparentize(60%)
#let own-share = figure-data.own_share_in_text * 1%
#let legible(own) = color.mix((rgb(own), own-share), (ink, 100% - own-share), space: rgb)
#let mono = ("DejaVu Sans Mono", ..figure-data.fonts)

// Each block is drawn twice: first with this width, on unbroken lines, to be measured.
#let unlimited = float.inf * 1pt

#let direction-of(name) = if name == "rtl" { rtl } else { ltr }
#let side-of(direction) = if direction == "rtl" { right } else { left }

// The width of a box in which `body` does not wrap. Its exact width may be rounded to too little.
#let room-for(body) = measure(body).width + 0.1pt

// Shrinks what cannot wrap, since the page would cut it off. It needs a context.
#let fit(body, width) = {
  let own = measure(body).width
  if own <= width { body } else { box(scale(width / own * 100%, reflow: true, body)) }
}

// Other fonts draw the first two as emoji, and build the third from two shapes.
#let with-plain-signs(body) = {
  show regex("[✂⚠≠]"): set text(font: mono)
  body
}
