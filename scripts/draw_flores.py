"""Measure three tokenizers on FLORES-200, and draw assets/flores.png.

Run: python scripts/draw_flores.py FOLDER, where FOLDER holds FLORES's dev/ and devtest/.
"""

from pathlib import Path

import click

from tokenseam import Report, measure

TOKENIZERS = {
    "GPT-2": "gpt2",
    "XLM-R": "xlm-roberta-base",
    "mBERT": "bert-base-multilingual-cased",
}
LANGUAGES = {
    "Amharic": "amh_Ethi",
    "Arabic": "arb_Arab",
    "Burmese": "mya_Mymr",
    "Chinese": "zho_Hans",
    "English": "eng_Latn",
    "French": "fra_Latn",
    "German": "deu_Latn",
    "Greek": "ell_Grek",
    "Hebrew": "heb_Hebr",
    "Hindi": "hin_Deva",
    "Japanese": "jpn_Jpan",
    "Korean": "kor_Hang",
    "Portuguese": "por_Latn",
    "Russian": "rus_Cyrl",
    "Shan": "shn_Mymr",
    "Tamil": "tam_Taml",
    "Thai": "tha_Thai",
    "Turkish": "tur_Latn",
    "Vietnamese": "vie_Latn",
}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", default=Path(__file__).parents[1] / "assets" / "flores.png")
def main(folder, output):
    corpora = {
        language: [folder / split / f"{code}.{split}" for split in ("dev", "devtest")]
        for language, code in LANGUAGES.items()
    }
    rows = measure(TOKENIZERS, corpora, reference="English").rows
    cost = {row.corpus: row.tokens for row in rows if row.tokenizer == "GPT-2"}
    report = Report(sorted(rows, key=lambda row: cost[row.corpus]))
    report.save(output, charts=["grid", "premium"])
    print(report)


if __name__ == "__main__":
    main()
