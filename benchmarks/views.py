"""Time and size views against a bare `encode`, and beside two other tools.

    python benchmarks/views.py            everything; about a quarter of an hour
    python benchmarks/views.py --quick    tokenseam alone, GPT-2, up to 100,000 characters
    python benchmarks/views.py --short    a paragraph and a page beside displaCy, and `compare`
    python benchmarks/views.py --flores   100,000 characters of FLORES, from TOKENSEAM_DATA

Needs Linux. Each figure has its own process. Times are CPU times, the best of several rounds
in which the tool and `encode` take turns, so that a busy machine affects both alike.
"""

import argparse
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import sysconfig
import tarfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

TEXTS = ("English", "Hebrew", "Hindi", "Japanese", "code")
SIZES = (1_000, 100_000, 1_000_000)
TOOLS = ("tokenseam", "tokenizers.tools", "displaCy")
NORMALIZING = {"XLM-R": "xlm-roberta-base", "mBERT": "bert-base-multilingual-cased"}
FLORES = ("eng_Latn", "rus_Cyrl", "heb_Hebr", "arb_Arab", "hin_Deva", "tha_Thai", "jpn_Jpan")
TIME_OUT_SECONDS = 20

# A task that is queued during a frame runs after that frame is painted.
AFTER_PAINT = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
PAINT = f"""async html => {{
    const start = performance.now();
    document.body.innerHTML = html;
    await {AFTER_PAINT};
    return performance.now() - start;
}}"""
WATCH_POINTER = f"""() => {{ window.hovered = new Promise(report => addEventListener(
    "mousemove",
    async event => {{ await {AFTER_PAINT}; report(performance.now() - event.timeStamp); }},
    {{ once: true }},
)); }}"""


def make_text(kind: str, size: int) -> str:
    """Return the standard library's source, or words drawn at their real frequencies."""
    if kind == "code":
        sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        return "".join(source.read_text(encoding="utf-8") for source in sources)[:size]
    import wordfreq

    code = {"English": "en", "Hebrew": "he", "Hindi": "hi", "Japanese": "ja"}[kind]
    frequencies = wordfreq.get_frequency_dict(code)
    generator = random.Random(0)
    words = generator.choices(list(frequencies), list(frequencies.values()), k=size)
    gap, stop = {"ja": ("", "。"), "hi": (" ", "।")}.get(code, (" ", "."))
    sentences = [gap.join(words[i : i + 16]).capitalize() + stop for i in range(0, size, 16)]
    return "\n".join(gap.join(sentences[i : i + 4]) for i in range(0, len(sentences), 4))[:size]


def make_drawer(tool: str, tokenizer: object, annotations: int) -> Callable[[str], str]:
    if tool == "tokenizers.tools":
        from tokenizers.tools import EncodingVisualizer as TheirVisualizer

        return TheirVisualizer(tokenizer, default_to_notebook=False)
    if tool == "displaCy":
        from spacy import displacy

        def draw(text: str) -> str:
            spans = [{"start": a, "end": b, "label": ""} for a, b in tokenizer.encode(text).offsets]
            return displacy.render({"text": text, "ents": spans}, style="ent", manual=True)

        return draw
    from tokenseam import EncodingVisualizer

    visualizer = EncodingVisualizer(tokenizer)
    labels = [(100 * i + 7, 100 * i + 22, ("PER", "ORG", "LOC")[i % 3]) for i in range(annotations)]
    return lambda text: visualizer.render(text, labels, max_tokens=None).to_html()


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def memory_megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def measure_here(tool: str, model: str, annotations: int) -> dict[str, float]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    text = sys.stdin.buffer.read().decode()
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    draw = make_drawer(tool, tokenizer, annotations)
    make_drawer(tool, tokenizer, 0)(text[:200])

    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak that loading reached.
    before = memory_megabytes("VmRSS")
    signal.setitimer(signal.ITIMER_REAL, TIME_OUT_SECONDS)  # The signal ends the process.
    html = draw(text)
    signal.setitimer(signal.ITIMER_REAL, 0)
    peak = memory_megabytes("VmHWM") - before
    size = len(html.encode())
    del html
    rounds, deadline = [], time.process_time() + 6
    while len(rounds) < (30 if len(text) < 10_000 else 5) and time.process_time() < deadline:
        rounds.append(
            (cpu_seconds(lambda: draw(text)), cpu_seconds(lambda: tokenizer.encode(text)))
        )
    drawing, encoding = map(min, zip(*rounds, strict=True))
    tokens = len(tokenizer.encode(text))
    times = {"seconds": drawing, "encode": encoding, "ratio": drawing / encoding}
    return {**times, "bytes": size / tokens, "peak": peak}


def measure(tool: str, model: str, text: str, annotations: int = 0) -> dict[str, float] | None:
    """Return `None` if the tool ran out of time."""
    command = [sys.executable, __file__, "--child", tool, model, str(annotations)]
    child = subprocess.run(command, input=text.encode(), capture_output=True)
    if child.returncode > 0:
        raise RuntimeError(child.stderr.decode())
    return json.loads(child.stdout) if child.returncode == 0 else None


def cell(result: dict[str, float] | None) -> str:
    if result is None:
        return f"over {TIME_OUT_SECONDS} s"
    return f"{result['ratio']:.2f}× {result['bytes']:4.0f} B {result['peak']:4.0f} MB"


def print_first_view() -> None:
    """Time a whole process that loads GPT-2 from its file and draws one line, by the clock."""
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("gpt2", "tokenizer.json")

    def seconds(module: str) -> float:
        program = (
            f"from tokenizers import Tokenizer; from {module} import EncodingVisualizer; "
            f"EncodingVisualizer(Tokenizer.from_file({path!r}), False)('Tokens are not words')"
        )
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", program], check=True)
        return time.perf_counter() - start

    rounds = [(seconds("tokenseam"), seconds("tokenizers.tools")) for _ in range(25)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    print(f"First view: {ours:.2f} s, {ours / theirs:.2f}× tokenizers.tools ({theirs:.2f} s)")


def best_ratio(ours: Callable[[], object], theirs: Callable[[], object]) -> float:
    rounds = [(cpu_seconds(ours), cpu_seconds(theirs)) for _ in range(50)]
    own, other = map(min, zip(*rounds, strict=True))
    return own / other


def time_short_texts(english: str) -> None:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    from tokenseam import EncodingVisualizer, compare

    gpt2, xlmr = (
        Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
        for model in ("gpt2", NORMALIZING["XLM-R"])
    )

    def viewer(tokenizer: object, text: str) -> Callable[[], str]:
        visualizer = EncodingVisualizer(tokenizer)
        return lambda: visualizer.render(text).to_html()

    print("\nA default view of English")
    for text in (english[:1_000], english[:10_000]):
        ratio = best_ratio(viewer(gpt2, text), partial(make_drawer("displaCy", gpt2, 0), text))
        print(f"{len(text):,} characters under GPT-2: {ratio:.2f}× encode and displaCy")
    text = english[:1_000]
    folder = Path(hf_hub_download(NORMALIZING["XLM-R"], "tokenizer.json")).parent
    for form, given in (("object", xlmr), ("folder", folder)):
        ratio = best_ratio(lambda one=given: compare([one], text).to_html(), viewer(xlmr, text))
        print(f"compare again with XLM-R's {form}: {ratio:.1f}× one view of 1,000 characters")


def time_flores() -> None:
    models = {"GPT-2": "gpt2", **NORMALIZING}
    print(f"{'':20}" + "".join(f"{name:>26}" for name in models))
    archive_path = Path(os.environ["TOKENSEAM_DATA"], "flores", "flores200-subset.tar.xz")
    with tarfile.open(archive_path) as archive:
        texts = {one.name: archive.extractfile(one).read().decode() for one in archive if one.size}
    for code in FLORES:
        both = texts[f"devtest/{code}.devtest"] + texts[f"dev/{code}.dev"]
        results = [measure("tokenseam", model, both[: SIZES[1]]) for model in models.values()]
        print_row(code, SIZES[1], list(map(cell, results)))
    print_first_view()


def print_row(kind: str, size: int, cells: list[str]) -> None:
    print(f"{kind:9}{size:>11,}" + "".join(f"{text:>26}" for text in cells), flush=True)


def compare_tools(texts: dict[str, str], tools: tuple[str, ...], sizes: tuple[int, ...]) -> dict:
    print("GPT-2: time as a ratio to encode, HTML bytes a token, peak memory")
    print(f"{'':20}" + "".join(f"{tool:>26}" for tool in tools))
    ours = {}
    for kind, text in texts.items():
        timed_out: set[str] = set()
        for size in sizes:
            # A tool that ran out of time is not given a longer text.
            row = {t: None if t in timed_out else measure(t, "gpt2", text[:size]) for t in tools}
            timed_out |= {tool for tool, result in row.items() if result is None}
            ours[kind, size] = row["tokenseam"]
            print_row(kind, size, list(map(cell, row.values())))
    return ours


def time_browser(texts: dict[str, str]) -> None:
    from playwright.sync_api import sync_playwright

    from tokenseam import EncodingVisualizer

    print("\nA default GPT-2 view in Chromium: first paint and hover (medians), bytes a token")
    visualizer = EncodingVisualizer("gpt2")
    cases = texts | {"one line": texts["English"].replace("\n", " ")}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for kind, text in cases.items():
            html = visualizer.render(text[:200_000]).to_html()
            paints, hovers = [], []
            for _ in range(3):
                page = browser.new_page()
                paints.append(page.evaluate(PAINT, html))
                for step in range(7):
                    page.evaluate(WATCH_POINTER)
                    page.mouse.move(100 + 40 * step, 50)
                    hovers.append(page.evaluate("hovered"))
                page.close()
            paint, hover = statistics.median(paints), statistics.median(hovers)
            size = len(html.encode()) / 25_000
            print(f"{kind:9}{paint:8.0f} ms{hover:8.0f} ms{size:8.0f} B", flush=True)


def main(quick: bool) -> None:
    tools, sizes = (TOOLS[:1], SIZES[:2]) if quick else (TOOLS, SIZES)
    texts = {kind: make_text(kind, sizes[-1]) for kind in TEXTS}
    ours = compare_tools(texts, tools, sizes)
    if quick:
        return

    print("\nTen times the input: time, peak memory, and the time of encode alone")
    for kind in TEXTS:
        small, large = ours[kind, SIZES[1]], ours[kind, SIZES[2]]
        growth = [f"{large[name] / small[name]:.1f}×" for name in ("seconds", "peak", "encode")]
        print_row(kind, SIZES[2], growth)
    print(f"\n{'':20}" + "".join(f"{name:>26}" for name in NORMALIZING))
    for kind, text in texts.items():
        for size in sizes:
            results = [measure("tokenseam", model, text[:size]) for model in NORMALIZING.values()]
            print_row(kind, size, list(map(cell, results)))
    labelled = measure("tokenseam", "gpt2", texts["English"], annotations=10_000)
    slowdown = labelled["ratio"] / ours["English", SIZES[2]]["ratio"]
    print(f"\n10,000 annotations on {SIZES[2]:,} characters: {slowdown:.2f}× the time with none")
    print_first_view()
    time_short_texts(texts["English"])
    time_browser(texts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--short", action="store_true")
    parser.add_argument("--flores", action="store_true")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        tool, model, annotations = arguments.child
        print(json.dumps(measure_here(tool, model, int(annotations))))
    elif arguments.short:
        time_short_texts(make_text("English", 10_000))
    elif arguments.flores:
        time_flores()
    else:
        main(arguments.quick)
