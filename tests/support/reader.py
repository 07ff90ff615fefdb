"""What a reader does with a page: copy, search, and look for what is cut off."""

_FIND_ALL = """word => {
    getSelection().removeAllRanges();
    let found = 0;
    while (find(word, true)) found++;
    return found;
}"""
_STICKING_OUT = """view => {
    const outer = view.getBoundingClientRect();
    const isOutside = element => {
        const box = element.getBoundingClientRect();
        return box.width && (box.left < outer.left - 1 || box.right > outer.right + 1);
    };
    // A label that is wider than the view ends in an ellipsis.
    const elements = view.querySelectorAll(':not(.ts-label *, details *)');
    return [...elements].filter(isOutside).map(element => element.textContent);
}"""


def copy_selection(page):
    """Press Ctrl+C, and return what Ctrl+V then puts in a text box."""
    page.keyboard.press("Control+c")
    page.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
    page.keyboard.press("Control+v")
    return page.evaluate("document.activeElement.value")


def copy_all(page):
    page.keyboard.press("Control+a")
    return copy_selection(page)


def count_found(page, word):
    """Search as Ctrl+F does."""
    return page.evaluate(_FIND_ALL, word)


def sticking_out(page):
    """Return the text of each element that reaches past a side of the view."""
    return page.locator(".tokenseam").evaluate(_STICKING_OUT)
