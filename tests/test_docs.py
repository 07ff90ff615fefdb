"""The examples in the README and the manual run, and their links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    pattern = rf"^```{language}\n(.*?)^```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


PAGES_WITH_CODE = [page for page in PAGES if blocks(page, "(?:python|sh|console)")]


def prose(page):
    return "".join(page.read_text(encoding="utf-8").split("```")[::2])


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, encoding="utf-8"
    )
    # `diff` and `audit` exit with 1 when they find something.
    has_findings = result.returncode == 1 and re.search("tokenseam (diff|audit)", command[-1])
    assert result.returncode == 0 or (has_findings and not result.stderr), result.stderr
    return result.stdout


def shell_commands(page):
    script = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return [line for line in script.splitlines() if line.strip() and not line.startswith("#")]


def check_setup_command(command):
    """Installing or rebuilding is too slow to run here, so only the names are checked."""
    program, *arguments = shlex.split(command, comments=True)
    if program == "make":
        run(["make", "--dry-run", *arguments], ROOT)
    elif program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        for extras in re.findall(r"\.\[(.*?)\]", command):
            assert set(extras.split(",")) <= project["optional-dependencies"].keys()
    else:
        assert (ROOT / arguments[0]).is_file()


@pytest.mark.parametrize("page", PAGES_WITH_CODE, ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, tmp_path):
    """A page's Python runs first, and its shell commands then find the files that it wrote."""
    if script := "\n".join(blocks(page, "python")):
        (tmp_path / "example.py").write_text(script, encoding="utf-8")
        run([sys.executable, "example.py"], tmp_path)
    for command in shell_commands(page):
        if re.match(r"make |pip |python (scripts|benchmarks)/", command):
            check_setup_command(command)
        else:
            run(["bash", "-c", command], tmp_path)
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = example.partition("\n")
        printed = run(["bash", "-c", command], tmp_path)
        # A line of "…" stands for output that the page leaves out.
        pattern = ".*".join(re.escape(part.strip()) for part in re.split("(?m)^…$", shown))
        assert re.fullmatch(pattern, printed.strip(), re.DOTALL), printed


def test_the_recipe_for_trl(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    trl = pytest.importorskip("trl")
    from datasets import Dataset
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes))
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello. " * 50}]
    [recipe] = blocks(ROOT / "docs" / "batches.md", "py")
    monkeypatch.chdir(tmp_path)

    def follow_recipe(max_length):
        config = trl.SFTConfig("out", max_length=max_length, use_cpu=True, bf16=False)
        dataset = Dataset.from_list([{"messages": chat}])
        trainer = trl.SFTTrainer(model, config, train_dataset=dataset, processing_class=tokenizer)
        exec(recipe, {"trainer": trainer})

    follow_recipe(max_length=256)
    with pytest.raises(AssertionError, match="answer-cut"):
        follow_recipe(max_length=64)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor and target.suffix == ".md":
            headings = re.findall("(?m)^#+ (.*)", prose(target))
            anchors = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
            assert anchor in anchors, f"{path}#{anchor}"


def test_every_finding_is_listed():
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("src/**/*.py"))
    made = set(re.findall(r'(?:Finding\(|Mistake\(\s*\w+,)\s*"([a-z-]+)"', source))
    manual = "".join(map(prose, PAGES))
    tables = "".join(re.findall(r"(?m)^\| Code \|.*\n(?:\|.*\n)+", manual))
    listed = set(re.findall(r"`([a-z-]+)`", "".join(re.findall(r"(?m)^\|[^|]*", tables))))
    assert made - listed == set()
    assert {code for code in listed if f'"{code}"' not in source} == set()


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
