"""The explorer in a real JupyterLab, with a real kernel."""

import shutil
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import nbformat
import pytest
import zoo
from dom import parse
from jupyterlab import PATIENCE_MS
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect

CELLS = [
    "from tokenseam import explore\n"
    "explorer = explore(['gpt2', 'hebrew-bpe', 'bert-base-uncased', './<i>lost.json'])\n"
    "explorer",
    "print(explorer.selection, explorer.text[slice(*explorer.selection)])",
    "import os, time\n"
    "print('busy', flush=True)\n"
    "while not os.path.exists('explorer.free'): time.sleep(0.05)",
]
DRAWING = ".ts-explorer > .tokenseam"
STATIC_COPY = "[class^=ts-static]"
PAINTED = """name => {
  const rows = {};
  for (const range of CSS.highlights.get(name)) {
    const label = range.startContainer.parentElement.closest(".ts-row").firstChild.textContent;
    rows[label] = (rows[label] ?? "") + range;
  }
  return Object.values(rows);
}"""


@pytest.fixture(scope="module")
def notebook(lab, browser):
    """One running notebook for all tests, each of which starts by entering its own text."""
    expect.set_options(timeout=PATIENCE_MS / 2)
    page = browser.new_page(viewport={"width": 1300, "height": 1500})
    hosts, errors = set(), []
    page.on("request", lambda sent: hosts.add(urlsplit(sent.url).hostname))
    page.on("pageerror", lambda error: errors.append(error.stack))
    lab.open(page, "explorer", list(map(new_code_cell, CELLS)))
    lab.run_cell(page, 0)
    page.locator(".ts-board .ts-row").first.wait_for()
    yield page
    page.close()
    expect.set_options(timeout=None)
    assert hosts - {None} == {"127.0.0.1"}
    # The widget's script is the only one that is loaded from a blob.
    assert [stack for stack in errors if "blob:" in stack] == []


def line(page, number):
    return page.locator(".ts-board .ts-row").nth(number)


def run(page, number, text):
    return line(page, number).locator(".even-token, .odd-token").filter(has_text=text).first


def ids(page, number, state):
    return page.locator(".ts-ids").nth(number).locator(f".ts-{state}")


def enter(page, text):
    page.locator(".ts-explorer textarea").fill(text)
    expect(line(page, 0).locator(".tokenized-text")).to_have_text(text)


def expect_heading(page, text):
    expect(page.locator(".ts-details > b")).to_contain_text(text)


def download(page):
    with page.expect_download() as downloading:
        page.get_by_role("button", name="Save as HTML").click()
    assert downloading.value.suggested_filename == "tokens.html"
    return parse(downloading.value.path().read_text("utf-8"))


def expect_save(page):
    return page.expect_response(
        lambda answer: answer.request.method == "PUT" and "contents/explorer.ipynb" in answer.url
    )


def saved_copy(lab, page, is_ready=lambda copy: True):
    """Return the static copy in the notebook's file, as soon as it passes a test."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while time.monotonic() < deadline:
        with suppress(nbformat.reader.NotJSONError):  # The server is writing the file.
            outputs = nbformat.read(lab.folder / "explorer.ipynb", 4).cells[0].outputs
            if is_ready(copy := parse(outputs[-1].data["text/html"])):
                return copy
        page.wait_for_timeout(100)
    pytest.fail("The notebook was not saved with the static copy that was expected.")


def save_notebook(lab, page):
    """Press Ctrl+S inside the explorer, and return the static copy in the file."""
    with expect_save(page):
        page.keyboard.press("Control+s")
    return saved_copy(lab, page)


def saved_drawing(lab, page):
    """Return the text drawn in the file. With a slow kernel, that comes with a second save."""
    return first_text(saved_copy(lab, page, lambda copy: copy.find("tokenized-text")))


def first_text(document):
    return document.find("tokenized-text")[0].text


def test_type_hover_click_and_read_the_selection_in_python(lab, notebook):
    page, text = notebook, "💩 שלום עולם"
    page.locator(".ts-explorer textarea").fill("")
    page.keyboard.type(text)
    expect(line(page, 1).locator(".tokenized-text")).to_have_text(text)
    expect(page.locator(".ts-ids").first.locator("span")).to_have_text(
        list(map(str, zoo.library_ids("gpt2", text)))
    )

    run(page, 1, "שלום").hover()
    expect(ids(page, 0, "lit")).to_have_text(list(map(str, zoo.library_ids("gpt2", " שלום"))))
    expect(ids(page, 1, "lit")).to_have_count(1)
    assert page.evaluate(PAINTED, "ts-lit") == [" שלום"] * 3

    run(page, 1, "שלום").click()
    expect_heading(page, "1:6 · 1 token of hebrew-bpe")
    for fact in ("20 D7 A9 D7 9C D7 95 D7 9D", "U+05E9 hebrew letter shin"):
        expect(page.locator(".ts-details")).to_contain_text(fact)
    expect(page.locator(".ts-details .ts-rank")).to_have_count(8)
    expect(page.locator(".ts-details .ts-picked")).to_have_text("␣שלום")
    lab.run_cell(page, 1)
    expect(page.locator(".jp-Cell").nth(1).locator(".jp-OutputArea")).to_contain_text(
        "(1, 6)  שלום"
    )
    assert page.evaluate(PAINTED, "ts-lit") == []

    run(page, 0, "💩").click()
    expect_heading(page, "0:1 · 3 tokens of gpt2")
    page.locator(".ts-ids").first.locator("span").nth(1).click()
    expect_heading(page, "0:1 · 1 token of gpt2")


def test_the_arrow_keys_walk_through_tokens_and_rows(notebook):
    page = notebook
    enter(page, "one 💩 two")
    run(page, 0, "one").click()
    for key, heading in [
        ("ArrowRight", "3:5 · 1 token of gpt2"),
        ("End", "5:9 · 1 token of gpt2"),
        ("ArrowDown", "of hebrew-bpe"),
        ("ArrowDown", "6:9 · 1 token of bert"),
        ("ArrowRight", "No text of its own · 9:9"),
    ]:
        page.keyboard.press(key)
        expect_heading(page, heading)
    expect(page.locator(".ts-chip.ts-picked")).to_have_text("[SEP]")
    for _ in range(3):
        page.keyboard.press("ArrowLeft")
    expect_heading(page, "“one” · 0:3")
    page.keyboard.press("Escape")
    expect(page.locator(".ts-details")).to_contain_text("Click a token")

    enter(page, "שלום עולם")
    run(page, 1, "שלום").click()
    page.keyboard.press("ArrowLeft")
    expect_heading(page, "4:9")


def test_a_click_finds_its_token_whatever_the_tooltips_say(notebook):
    page = notebook
    enter(page, "a\u200b cafe\u0301")
    page.locator(".ts-board [title]").evaluate_all("all => all.forEach(e => e.title = '#0\\t')")
    for piece, heading, token in [
        (run(page, 2, "cafe"), "1 token of bert", "2"),
        (line(page, 2).locator(".ts-chip").last, "No text of its own · 8:8", "3"),
    ]:
        piece.click()
        expect_heading(page, heading)
        expect(page.locator(".ts-details td").first).to_have_text(token)


def test_an_arrow_key_goes_on_where_the_lines_change_direction(notebook):
    page = notebook
    page.locator(".ts-explorer textarea").fill("a\nשלום עולם\nz")
    run(page, 1, "z").wait_for()
    run(page, 1, "a").click()
    for key, end in [("ArrowRight", "“z” · 12:13"), ("ArrowLeft", "“a” · 0:1")]:
        for _ in range(8):
            page.keyboard.press(key)
        expect_heading(page, end)


def test_a_long_text_follows_the_edit_and_fills_in_as_it_is_scrolled(notebook):
    page, text = notebook, "👩🏽‍🚀 first\n" + "a \x01 line of words\n" * 60 + "last"
    enter(page, "x")
    page.locator(".ts-explorer textarea").fill(text)
    expect(line(page, 0)).to_contain_text("first")
    expect(line(page, 120)).to_be_empty()
    page.keyboard.type("ly")
    expect(run(page, -3, "ly")).to_be_in_viewport()
    run(page, -3, "ly").click()
    expect_heading(page, f"“ly” · {len(text)}:{len(text) + 2}")
    expect(ids(page, 0, "picked")).to_be_in_viewport()
    line(page, 120).scroll_into_view_if_needed()
    expect(line(page, 120)).to_contain_text("line of words")


def test_lines_left_out_while_typing_arrive_when_they_are_scrolled_to(notebook):
    page = notebook
    enter(page, "start")
    page.locator(".ts-explorer textarea").fill("start\n" + "".join(f"row {n}\n" for n in range(99)))
    expect(line(page, 3)).to_contain_text("row 0")
    line(page, 150).scroll_into_view_if_needed()
    expect(line(page, 150)).to_contain_text("row 49")
    expect(page.locator(".ts-outdated")).to_have_count(0)
    run(page, 150, "49").hover()
    expect(ids(page, 0, "lit")).to_have_text(list(map(str, zoo.library_ids("gpt2", " 49"))))
    assert page.evaluate(PAINTED, "ts-lit") == [" 49"] * 3


def test_the_drawing_follows_the_caret_among_repeated_characters(notebook):
    page = notebook
    enter(page, "x")
    page.locator(".ts-explorer textarea").fill("a" * 3000)
    expect(line(page, 3)).to_contain_text("aaaa")
    page.keyboard.type("z")
    expect(run(page, -3, "z")).to_be_in_viewport()
    page.keyboard.press("Backspace")
    page.keyboard.press("Control+Home")
    page.keyboard.type("a")
    expect(line(page, 0)).to_be_in_viewport()


@contextmanager
def resized(page, **size):
    before = page.viewport_size
    page.set_viewport_size(before | size)
    try:
        yield page
    finally:
        page.set_viewport_size(before)


@pytest.fixture
def narrow(notebook):
    with resized(notebook, width=900) as page:
        yield page


def test_wrapped_lines_stay_in_place_when_the_rest_arrives(narrow):
    page, box = narrow, narrow.locator(".ts-board .ts-rows")
    enter(page, "x")
    page.locator(".ts-explorer textarea").fill(" ".join(f"word{n} and more" for n in range(150)))
    expect(line(page, 0)).to_contain_text("word0")
    page.keyboard.type(" z")
    expect(run(page, -1, "z")).to_be_in_viewport()
    last, frame = line(page, -1).bounding_box(), box.bounding_box()
    assert line(page, -4).bounding_box()["height"] > 80
    assert last["y"] + last["height"] <= frame["y"] + frame["height"]
    expect(page.locator(STATIC_COPY)).to_contain_text("more z")
    assert line(page, -1).bounding_box() == pytest.approx(last, abs=1)


def test_after_many_edits_the_elements_are_those_of_a_fresh_drawing(notebook):
    page, box = notebook, notebook.locator(".ts-explorer textarea")
    text = "Otters 💩 swim\tשלום, naïvely"
    drawn = page.locator(DRAWING)
    enter(page, "an otter 日本 swims")
    run(page, 0, "an").hover()
    page.mouse.move(0, 0)
    for end in (1, 6, 7, 8, 9, 14, 15, 18, 19, 23, len(text)):
        enter(page, text[:end])
    patched = drawn.evaluate_handle("element => element.cloneNode(true)")
    for label in ("gpt2", "hebrew-bpe", "bert-base-uncased"):
        page.get_by_label(label).uncheck()
    expect(page.locator(".ts-board .ts-row")).to_have_count(0)
    for label in ("gpt2", "hebrew-bpe", "bert-base-uncased"):
        page.get_by_label(label).check()
    expect(line(page, 2)).to_contain_text(box.input_value())
    parts = "e => [...e.querySelectorAll('.ts-row > *, .ts-legend, .ts-note')]"
    assert drawn.evaluate(
        f"""(fresh, patched) => {{
          const [a, b] = [fresh, patched].map({parts});
          return a.length > 6 && a.length === b.length && a.every((e, i) => e.isEqualNode(b[i]));
        }}""",
        patched,
    )


def test_a_line_that_is_kept_through_an_edit_still_names_the_right_tokens(notebook):
    page = notebook
    page.locator(".ts-explorer textarea").fill("cat\nsleeps here\n" + "on and on " * 9)
    run(page, 3, "here").hover()
    page.keyboard.press("Control+Home")
    for typed, drawn, heading in [("bob", "bobcat", "13:18"), ("a ", "a bobcat", "15:20")]:
        page.keyboard.type(typed)
        expect(line(page, 0)).to_contain_text(drawn)
        run(page, 3, "here").click()
        expect_heading(page, f"“ here” · {heading} · 1 token of gpt2")
        page.locator(".ts-explorer textarea").press("Control+Home")


def test_controls_errors_and_markup(lab, notebook):
    page = notebook
    enter(page, '<div class="ts-row"><i>$x$</i>')
    expect(page.locator(".ts-error")).to_contain_text("no tokenizer file or folder at ./<i>lost")
    run(page, 0, "><").click()
    expect_heading(page, "of gpt2")
    assert page.locator(".ts-explorer i").count() == 0

    page.get_by_label("Add special tokens").uncheck()
    expect(page.locator(".ts-board .ts-chip")).to_have_count(0)
    page.get_by_label("hebrew-bpe").uncheck()
    expect(page.locator(".ts-strip .ts-name")).to_contain_text(["gpt2", "bert-base-uncased"])
    expect(page.locator(".ts-strip")).to_have_count(2)
    page.locator(".ts-explorer select").select_option(label="French")
    expect(line(page, 0)).to_contain_text("Il a plu")
    saved = download(page)
    assert first_text(saved).startswith("Il a plu")
    assert "hebrew-bpe" not in saved.text
    assert not list(lab.folder.glob("tokens*"))
    page.get_by_label("Add special tokens").check()
    page.get_by_label("hebrew-bpe").check()
    expect(page.locator(".ts-strip")).to_have_count(3)

    enter(page, "a <|endoftext|> b")
    page.get_by_label("Split special tokens").check()
    expect(page.locator(".ts-ids").first.locator("span")).to_have_count(9)
    page.get_by_label("Split special tokens").uncheck()
    for most, selector, text in [
        ("2", DRAWING, "Not drawn"),
        ("0", ".ts-error >> nth=1", "max_tokens is 0"),
        ("", ".ts-ids >> nth=0", "50256275"),
    ]:
        page.get_by_label("Max tokens").fill(most)
        page.keyboard.press("Enter")
        expect(page.locator(selector)).to_contain_text(text)


def test_the_tooltip_covers_nothing_that_hovering_lights(notebook):
    page = notebook
    enter(page, "one 💩 two")
    for target, text in [(run(page, 0, "one"), "id 505"), (run(page, 0, "💩"), "3 tokens")]:
        target.hover()
        expect(page.locator(".ts-tooltip")).to_contain_text(text)
        tooltip = page.locator(".ts-tooltip").bounding_box()
        lines = page.locator(".ts-board .ts-rows").bounding_box()
        assert 0 <= tooltip["y"] < tooltip["y"] + tooltip["height"] <= lines["y"]
    page.mouse.move(0, 0)
    expect(page.locator(".ts-tooltip")).to_be_hidden()


def test_a_search_result_is_clicked_into_the_text(notebook):
    page, box = notebook, notebook.locator(".ts-explorer textarea")
    enter(page, "a sleeps")
    box.evaluate("box => box.setSelectionRange(1, 1)")
    page.get_by_label("Search the vocabularies").fill("cat")
    page.get_by_role("button", name="␣cat 3797").click()
    expect(line(page, 0).locator(".tokenized-text")).to_have_text("a cat sleeps")
    page.keyboard.press("Control+z")
    expect(line(page, 0).locator(".tokenized-text")).to_have_text("a sleeps")
    for key in ("Control+a", "Control+x", "Control+v", "Control+v"):
        page.keyboard.press(key)
    expect(line(page, 0).locator(".tokenized-text")).to_have_text("a sleepsa sleeps")
    page.get_by_label("Search the vocabularies").fill("")
    expect(page.locator(".ts-found")).to_be_empty()


def test_plain_keys_stay_in_the_explorer(notebook):
    page, cells = notebook, notebook.locator(".jp-Notebook .jp-Cell")
    enter(page, "keys")
    before = cells.count()
    for control in (".ts-board", ".ts-explorer button", "[type=checkbox]", "select"):
        page.locator(".jp-OutputArea").locator(control).first.focus()
        page.keyboard.type("abx")  # In the notebook, these add and cut cells.
    expect(line(page, 0)).to_contain_text("المطر")  # The list has gone to Arabic.
    assert cells.count() == before


def test_no_enter_runs_the_cell_and_shift_enter_starts_a_line(notebook):
    page, box = notebook, notebook.locator(".ts-explorer textarea")
    enter(page, "one")
    prompts = page.locator(".jp-InputPrompt").all_text_contents()
    for control in (".ts-board", ".ts-explorer input[type=search]", ".ts-explorer textarea"):
        for key in ("Control+Enter", "Alt+Enter", "Shift+Enter"):
            page.locator(control).press(key)
    page.keyboard.type("two")
    expect(line(page, -1)).to_contain_text("two")
    assert box.input_value().split() == ["one", "two"]
    assert page.locator(".jp-InputPrompt").all_text_contents() == prompts


def choose(page, name):
    page.locator(".ts-explorer select").select_option(label=name)


def test_each_text_has_its_own_caret_and_undo(notebook):
    page, box = notebook, notebook.locator(".ts-explorer textarea")
    choose(page, "Your text")
    box.fill("")
    page.keyboard.type("hello world")
    page.keyboard.press("Home")
    choose(page, "German")
    german = box.input_value()
    box.fill("")
    choose(page, "Your text")
    box.focus()
    page.keyboard.type("oh")
    for key, text in [
        ("Control+z", "hello world"),
        ("Control+z", "hello"),
        ("Control+Shift+z", "hello world"),
        ("Control+y", "ohhello world"),
    ]:
        page.keyboard.press(key)
        expect(box).to_have_value(text)
        expect(line(page, 0).locator(".tokenized-text")).to_have_text(text)
    choose(page, "German (edited)")
    expect(box).to_have_value("")
    box.press("Control+z")
    expect(box).to_have_value(german)


def test_what_an_input_method_composes_is_undone_whole(notebook):
    page, box = notebook, notebook.locator(".ts-explorer textarea")
    session = page.context.new_cdp_session(page)
    box.fill("")
    for reading, word in [("にほん", "日本"), ("ご", "語")]:
        for end in range(1, len(reading) + 1):
            caret = {"selectionStart": end, "selectionEnd": end}
            session.send("Input.imeSetComposition", {"text": reading[:end], **caret})
            expect(line(page, 0)).to_contain_text(reading[:end])
        session.send("Input.insertText", {"text": word})
    for text in ("日本語", "日本", ""):
        expect(box).to_have_value(text)
        page.keyboard.press("Control+z")


UNDOS = {
    "Latin": {"key": "z", "code": "KeyZ", "windowsVirtualKeyCode": 90, "modifiers": 2},
    "Hebrew": {"key": "ז", "code": "KeyZ", "windowsVirtualKeyCode": 90, "modifiers": 2},
    "Russian": {"key": "я", "code": "KeyZ", "windowsVirtualKeyCode": 90, "modifiers": 2},
    "menu": {"commands": ["undo"]},
}


@pytest.mark.parametrize("way", UNDOS)
def test_undo_never_reaches_the_code_of_a_cell(notebook, way):
    page, box = notebook, notebook.locator(".ts-explorer textarea")
    session = page.context.new_cdp_session(page)

    def undo_too_often():
        for kind in ("rawKeyDown", "keyUp") * 4:
            session.send("Input.dispatchKeyEvent", {"type": kind, **UNDOS[way]})

    code = page.locator(".jp-Cell .cm-content").first
    code.click()
    page.keyboard.press("Control+End")
    page.keyboard.type("  # kept")
    written = code.text_content()
    choose(page, "Spanish")
    sample = box.input_value()
    box.click()
    page.keyboard.type("one two")
    undo_too_often()
    expect(box).to_have_value(sample)
    for control in ("[type=search]", "[type=number]", ".ts-board .ts-name", ".ts-details"):
        page.locator(".ts-explorer").locator(control).first.click()
        undo_too_often()
    assert code.text_content() == written
    expect(box).to_have_value(sample)


def test_at_1280_by_900_the_details_of_a_click_are_in_sight(notebook):
    page = notebook
    with resized(page, width=1280, height=900):
        enter(page, "x")
        page.locator(".ts-explorer textarea").fill("Unbelievably, 💩 שלום\n" * 20)
        page.locator(".jp-Cell .cm-content").first.scroll_into_view_if_needed()
        run(page, 0, "bel").click()
        expect_heading(page, "“bel”")
        for part in (run(page, 0, "bel"), *page.locator(".ts-details table").all()[:2]):
            expect(part).to_be_in_viewport(ratio=0.99)
        expect(page.locator(".ts-details .ts-picked")).to_be_in_viewport()
        expect(ids(page, 0, "picked")).to_be_in_viewport()
        expect(page.locator(".ts-lit")).to_have_count(0)


@contextmanager
def busy_kernel(lab, page):
    """Keep the kernel in another cell until the end, or until the given function is called."""
    free = lab.folder / "explorer.free"
    free.unlink(missing_ok=True)
    output = page.locator(".jp-Cell").nth(2).locator(".jp-OutputArea")
    lab.run_cell(page, 2)
    expect(page.locator(".jp-InputPrompt").nth(2)).to_contain_text("*")
    expect(output).to_contain_text("busy")
    try:
        yield free.touch
    finally:
        free.touch()


def test_with_a_busy_kernel_each_text_stays_under_its_own_name(lab, notebook):
    page, box = notebook, notebook.locator(".ts-explorer textarea")
    choose(page, "Your text")
    enter(page, "mine")
    with busy_kernel(lab, page):
        box.press_sequentially("!")
        choose(page, "Russian")
        russian = box.input_value()
        box.press_sequentially("?")
    save_notebook(lab, page)
    assert saved_drawing(lab, page).startswith(russian[:20])
    page.reload()
    expect(page.locator(".ts-explorer select")).to_have_value("Russian (edited)")
    texts = {"Russian (edited)": f"{russian}?", "Russian": russian, "Your text": "mine!"}
    for name, text in texts.items():
        choose(page, name)
        expect(box).to_have_value(text)
    assert "mine" not in russian


def test_with_a_busy_kernel_it_waits_visibly_and_saves_no_stale_text(lab, notebook):
    page = notebook
    enter(page, "older")
    with busy_kernel(lab, page) as free:
        page.locator(".ts-explorer textarea").fill("newer")
        page.keyboard.type(" <b>")
        expect(page.locator(".ts-status")).to_contain_text("Waiting for the kernel")
        expect(page.locator(DRAWING)).to_have_css("opacity", "0.4")
        copy = save_notebook(lab, page)
        assert "newer <b>" in copy.text
        assert "older" not in copy.text
        with page.expect_download() as downloading:
            page.get_by_role("button", name="Save as HTML").click()
            free()
    assert first_text(parse(downloading.value.path().read_text("utf-8"))) == "newer <b>"
    assert saved_drawing(lab, page) == "newer <b>"
    expect(page.locator(".ts-status")).to_be_empty()
    expect(page.locator(DRAWING)).to_have_css("opacity", "1")


def test_the_toolbar_saves_no_stale_text_right_after_a_key(lab, notebook):
    page = notebook
    enter(page, "older")
    expect(page.locator(STATIC_COPY)).to_contain_text("older")
    button = page.locator(".jp-NotebookPanel [data-command='docmanager:save']").element_handle()
    with expect_save(page):
        # In one task, so that the kernel cannot answer in between.
        page.locator(".ts-explorer textarea").evaluate(
            """(box, button) => {
                box.value = "newest";
                box.dispatchEvent(new Event("input"));
                button.click();
            }""",
            button,
        )
    assert "newest" in saved_copy(lab, page).text
    assert saved_drawing(lab, page) == "newest"


def test_a_saved_notebook_shows_the_last_view_without_the_kernel(lab, notebook, page):
    enter(notebook, "before the reload")
    assert "before the reload" in save_notebook(lab, notebook).text
    assert saved_drawing(lab, notebook) == "before the reload"
    notebook.reload()
    expect(notebook.locator(".ts-explorer textarea")).to_have_value("before the reload")
    enter(notebook, "kept שלום")
    assert "kept שלום" in save_notebook(lab, notebook).text
    assert saved_drawing(lab, notebook) == "kept שלום"
    static = f"{STATIC_COPY} .tokenized-text"
    expect(notebook.locator(static).first).to_have_text("kept שלום")
    expect(notebook.locator(static).first).to_be_hidden()

    # A copy keeps the trust, and gets a kernel that knows nothing of the widget.
    name = "explorer-copy"
    shutil.copy(lab.folder / "explorer.ipynb", lab.folder / f"{name}.ipynb")
    url = f"{lab.url}lab/workspaces/{name}/tree/{name}.ipynb?token={lab.token}"
    page.goto(url, timeout=PATIENCE_MS)
    expect(page.locator(static).first).to_be_visible()
    expect(page.locator(static).first).to_have_text("kept שלום")
    assert page.locator(f"{STATIC_COPY} style").count() == 1

    cells = nbformat.read(lab.folder / "explorer.ipynb", 4).cells
    lab.open(page, "explorer-untrusted", [*cells, new_code_cell("changed")])
    expect(page.locator(static).first).to_be_visible()
    assert page.locator(f"{STATIC_COPY} style").count() == 0
