"""Run the notebooks again in place, and export each as a standalone page in build/.

Usage: python scripts/build_gallery.py
"""

from pathlib import Path

import nbformat
from jinja2 import DictLoader
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from tokenseam._files import write_text

ROOT = Path(__file__).parents[1]

# nbconvert's own pages fetch scripts, so its bare cells go into a page that needs nothing.
PAGE = """\
{%- extends "classic/base.html.j2" -%}
{%- block header -%}
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="data:,">
<title>{{ nb.metadata.title | e }}</title>
<style>
body { margin: 40px auto; padding: 0 16px; max-width: 920px; font: 16px/1.6 system-ui, sans-serif; }
p, li { max-width: 720px; }
h2 { margin-top: 56px; border-bottom: 1px solid #8884; }
pre { overflow-x: auto; font-size: 13px; }
.text_cell :is(th, td) { padding: 2px 24px 2px 0; }
img { max-width: 100%; }
.anchor-link { display: none; }
.tokenseam { margin: 12px 0 28px; }
.input pre { padding: 10px; background: #8881; }
</style>
</head>
<body>
{%- endblock header -%}
{%- block footer %}</body></html>{% endblock footer -%}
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
    exporter = HTMLExporter(
        template_name="classic",
        template_file="page",
        extra_loaders=[DictLoader({"page": PAGE})],
        exclude_input=notebook.metadata.get("hide_input", False),
        exclude_input_prompt=True,
        exclude_output_prompt=True,
    )
    return exporter.from_notebook_node(notebook)[0]


if __name__ == "__main__":
    (ROOT / "build").mkdir(exist_ok=True)
    for name in ("gallery", "your_language"):
        source, page = ROOT / "notebooks" / f"{name}.ipynb", ROOT / "build" / f"{name}.html"
        executed = execute(source)
        write_text(source, nbformat.writes(executed) + "\n")
        write_text(page, export(executed))
        print(page.relative_to(ROOT))
