"""Run the notebooks again in place, and export each as a standalone page in build/.

Usage: python scripts/build_notebooks.py [NAME ...]
"""

import sys
from pathlib import Path

import nbformat
from jinja2 import Environment
from nbclient import NotebookClient
from nbconvert.filters import markdown2html

from tokenseam._base.files import write_text

ROOT = Path(__file__).parents[1]

# nbconvert's own pages fetch scripts, and shorten a run of spaces inside a view to one space.
PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{{ nb.metadata.title or "tokenseam" }}</title>
<style>
body { margin: 40px auto; padding: 0 16px; max-width: 920px; font: 16px/1.6 system-ui, sans-serif; }
p, li { max-width: 720px; }
h2 { margin-top: 56px; border-bottom: 1px solid #8884; }
h3 { margin: 48px 0 8px; }
pre { overflow-x: auto; font-size: 13px; }
body > table :is(th, td) { padding: 2px min(24px, 3vw) 2px 0; }
img { max-width: 100%; }
.anchor-link { display: none; }
.tokenseam { margin: 12px 0 28px; }
.input { padding: 10px; background: #8881; }
</style>
</head>
<body>
{% for cell in nb.cells %}
{% if cell.cell_type == "markdown" %}{{ cell.source | markdown | safe }}
{% else %}<pre class="input">{{ cell.source }}</pre>
{% endif %}
{% for output in cell.outputs %}
{% set data = output.data or {} %}
{% if "text/html" in data %}{{ data["text/html"] | safe }}
{% elif "text/markdown" in data %}{{ data["text/markdown"] | markdown | safe }}
{% elif "image/png" in data %}
<img src="data:image/png;base64,{{ data["image/png"] }}" alt="{{ data["text/plain"] }}">
{% else %}<pre>{{ output.text or data["text/plain"] }}</pre>
{% endif %}
{% endfor %}
{% endfor %}
</body>
</html>
"""


def execute(path: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        coalesce_streams=True,
        record_timing=False,
        store_widget_state=False,
        resources={"metadata": {"path": str(path.parent)}},
    ).execute()
    # The kernel's details would change the file from one machine to the next.
    notebook.metadata.language_info = {"name": "python"}
    return notebook


def export(notebook: nbformat.NotebookNode) -> str:
    templates = Environment(autoescape=True, trim_blocks=True)
    templates.filters["markdown"] = markdown2html
    return templates.from_string(PAGE).render(nb=notebook)


if __name__ == "__main__":
    (ROOT / "build").mkdir(exist_ok=True)
    for name in sys.argv[1:] or sorted(path.stem for path in ROOT.glob("notebooks/*.ipynb")):
        source, page = ROOT / "notebooks" / f"{name}.ipynb", ROOT / "build" / f"{name}.html"
        executed = execute(source)
        write_text(source, nbformat.writes(executed) + "\n")
        write_text(page, export(executed))
        print(page.relative_to(ROOT))
