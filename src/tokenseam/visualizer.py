"""The visualizer: one tokenizer, ready to align and draw any text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

from tokenseam._base.checks import check_options
from tokenseam.alignment.annotations import Converter
from tokenseam.alignment.inputs import Ids, Input, InputOptions, align_input, check_input_options
from tokenseam.alignment.model import Alignment
from tokenseam.backends.base import Backend
from tokenseam.backends.libraries.sequence import SymbolNames
from tokenseam.backends.load import NamedTokenizer
from tokenseam.comparison.texts import CountedTexts, Inputs, read_texts, reusable, texts_document
from tokenseam.rendering.documents import RowChoice, picture_document
from tokenseam.rendering.options import AppearanceOptions, PictureOptions
from tokenseam.rendering.picture import RenderOptions, make_picture
from tokenseam.rendering.view import View, show

if TYPE_CHECKING:
    from tokenseam.backends.tokens import Kind
    from tokenseam.differences.inputs import InputDiff
    from tokenseam.vocabulary.vocabulary import Pattern, Vocabulary


class EncodingVisualizer:
    """Shows how a tokenizer cuts text. It never changes the tokenizer, and threads can share it.

    Args:
        tokenizer: A tokenizer from tokenizers, transformers, tiktoken or sentencepiece; a path to
            a tokenizer's file or a model's folder; a Hub name or `"hf://org/name@revision/folder"`;
            `"tiktoken:<encoding or model>"`; the bundled `"hebrew-bpe"`; or a `SequenceBPE`.
        default_to_notebook: Whether a call shows the view. If not, it returns an HTML page.
        annotation_converter: Turns each of your own annotations into an `Annotation`, or into any
            other form that `render` takes.
        name: What the view calls the tokenizer.

    Raises:
        TypeError: If the object is not a tokenizer of text.
        FileNotFoundError: If a path does not exist, or a folder holds no tokenizer.
        ValueError: If a file is damaged, or a name cannot be loaded.
        ImportError: If the tokenizer needs an extra that is not installed.

    Example:
        >>> visualizer = EncodingVisualizer("gpt2")
        >>> visualizer("בני אדם 💩", legend=False, table=False)
        13 tokens · 9 characters · 5 split characters · gpt2
        ב│נ²│י│ ┆א²│ד²│ם²│ ┆💩³
    """

    def __init__(
        self,
        tokenizer: object,
        default_to_notebook: bool = True,
        annotation_converter: Converter | None = None,
        *,
        name: str | None = None,
    ) -> None:
        self.default_to_notebook = default_to_notebook
        self._converter = annotation_converter
        self._tokenizer = NamedTokenizer(tokenizer, name)

    @property
    def tokenizer(self) -> object:
        """The tokenizer as it was given. It can be replaced."""
        return self._tokenizer.source

    @tokenizer.setter
    def tokenizer(self, tokenizer: object) -> None:
        self._tokenizer.source = tokenizer

    def __call__(
        self,
        text: Inputs,
        annotations: Iterable[Any] | None = None,
        default_to_notebook: bool | None = None,
        **options: Any,
    ) -> str | None:
        """Show the tokens of `text`: as HTML in Jupyter, marimo or Streamlit, and else as text.

        Args:
            text: As for `render`: one input, or several.
            annotations: As for `render`.
            default_to_notebook: Overrides the visualizer's setting for this call.
            **options: Any option of `render`.

        Returns:
            `None`, or a whole HTML page if `default_to_notebook` is false.
        """
        view = self.render(text, annotations, **options)
        if not (self.default_to_notebook if default_to_notebook is None else default_to_notebook):
            return view.to_html(page=True)
        show(view)
        return None

    def align(self, text: Input, **options: Unpack[InputOptions]) -> Alignment:
        """Find the tokens that cover each character of `text`.

        Args:
            text: A string; a list of words that are already split; a list of chat messages; or,
                for a `SequenceBPE`, a sequence of integers.

        Keyword Args:
            add_special_tokens: Add the tokens that the tokenizer puts around a text, like `[CLS]`.
                It is on by default. A chat gets none beyond what its template writes.
            split_special_tokens: Read special tokens typed in the text as plain text. `None`, the
                default, follows the tokenizer's own setting.
            is_split_into_words: `True` reads a list of strings as the words of one text, and
                `False` as several texts. `None` takes words unless one has whitespace inside it.
            pair: A second text, or list of words. Its positions go on from the end of the first.
            add_generation_prompt: `True` ends a chat with the opening of the assistant's turn.
            chat_template: A Jinja template to use in place of the tokenizer's own.
            tools: The tools of a chat, as `apply_chat_template` takes them.
            chat_options: Anything else for `apply_chat_template`: `continue_final_message`, or a
                template's variable such as `enable_thinking`.
            symbol_names: What to call a `SequenceBPE`'s integers: a dict, a list or a function.
            max_length: The most tokens that the model takes, special ones included. The default,
                `"auto"`, is the tokenizer's own limit, and `None` is none. No id is ever cut off.
            stride: Cut the input into windows of `max_length` that overlap by this many tokens.

        Raises:
            ValueError: If the text has a lone surrogate, the tokenizer cannot encode it, a chat
                has no template, or a list holds several texts.

        Example:
            >>> alignment = EncodingVisualizer("bert-base-uncased").align("Otters nap.")
            >>> [token.piece for token in alignment.tokens]
            ['[CLS]', 'otter', '##s', 'nap', '.', '[SEP]']
        """
        check_input_options(text, options, InputOptions.__annotations__, "EncodingVisualizer.align")
        placement = align_input(self._tokenizer.backend(), text, **options)
        return Alignment(placement, self._converter)

    def render(
        self,
        text: Inputs,
        annotations: Iterable[Any] | None = None,
        *,
        rows: RowChoice = "auto",
        **options: Unpack[RenderOptions],
    ) -> View:
        """Draw the tokens of `text`.

        Args:
            text: As for `align`; or several such inputs, to draw a row for each: a list, a mapping
                from name to input, or a Series. `annotations`, `scores` and `pair` then have an
                item for each, by position or by name.
            annotations: Labelled stretches, which may nest and overlap: `Annotation`s,
                `(start, end, label)` tuples, spaCy spans, a BIO tag for each split word, SQuAD's
                `answers`, or what a pipeline for NER or question answering returns. A dict of
                those draws named sets, such as gold and predicted.
            rows: The numbers of the texts to draw, or `None` for all. `"auto"` draws up to 50,
                those with warnings first. The counts and the findings cover them all.
            **options: Those below, and those of `align`: `add_special_tokens`, `pair`, `tools`,
                `split_special_tokens`, `is_split_into_words`, `add_generation_prompt`,
                `chat_template`, `chat_options`, `symbol_names`, `max_length` and `stride`.

        Keyword Args:
            scores: One number per token, special ones too, to draw as a heat map. NaN is no score.
            score_range: The `(low, high)` ends of the colours, so that two views can be compared.
            direction: `"ltr"` or `"rtl"` for every line. The default, `"auto"`, follows each
                line's first letter.
            max_tokens: The most tokens to draw, 25,000 by default; `None` draws all. The counts
                cover the whole text.
            show_ids: `True` writes each token's id by it.
            header, legend, notes, table: `False` leaves that part out.
            colors: Maps any of `"even"`, `"odd"`, `"split"`, `"unknown"`, `"special"` and
                `"dropped"` to an HTML colour.
            label_colors: Maps labels to HTML colours.

        Raises:
            ValueError: If an annotation does not fit the text, the scores do not match the tokens,
                or an option has no such value.

        Example:
            >>> view = EncodingVisualizer("gpt2").render("Tel Aviv", [(0, 8, "LOC")])
            >>> "LOC" in view.to_html()
            True
        """
        backend, text = self._tokenizer.backend(), reusable(text)
        if not (texts := read_texts(text, options.get("is_split_into_words"), rows)):
            return self._view(backend, text, annotations, **options)
        counted = CountedTexts(backend, texts, annotations, converter=self._converter, **options)
        return View(texts_document(counted, rows, prints_tables=options.get("table", False)))

    def align_ids(
        self, ids: Iterable[int], *, symbol_names: SymbolNames | None = None
    ) -> Alignment:
        """Place ids on the text that they spell. This is the data behind `render_ids`.

        Raises:
            ValueError: If an id is not in the vocabulary.

        Example:
            >>> alignment = EncodingVisualizer("gpt2").align_ids([64, 3797])
            >>> alignment.text, alignment.tokens_at(2)
            ('a cat', (1,))
        """
        placement = align_input(self._tokenizer.backend(), Ids(ids), symbol_names=symbol_names)
        return Alignment(placement, self._converter)

    def render_ids(
        self,
        ids: Iterable[int],
        annotations: Iterable[Any] | None = None,
        *,
        symbol_names: SymbolNames | None = None,
        **options: Unpack[PictureOptions],
    ) -> View:
        """Draw ids as they are, on the text that they spell. Nothing is encoded again.

        `ids` is a list, an array or a tensor, such as a model's output. The annotations, the
        scores and the options of the look are as for `render`. A character of which the ids hold
        only a part is drawn as `�`.

        Raises:
            ValueError: If an id is not in the vocabulary.

        Example:
            >>> view = EncodingVisualizer("gpt2").render_ids([64, 64, 12520, 240])
            >>> print(repr(view).splitlines()[1])
            a│a│ ┆�²
        """
        check_options(
            options, PictureOptions.__annotations__, "See help(EncodingVisualizer.render_ids)."
        )
        backend = self._tokenizer.backend()
        return self._view(backend, Ids(ids), annotations, symbol_names=symbol_names, **options)

    def render_batch(
        self,
        batch: Any,
        *,
        label_names: Sequence[str] | Mapping[int, str] | None = None,
        task: str = "auto",
        rows: Literal["auto"] | int | Iterable[int] | None = "auto",
        progress: bool = True,
        **appearance: Unpack[AppearanceOptions],
    ) -> View:
        """Draw which tokens of a batch are trained on, and find the batch's mistakes.

        The counts and the findings cover every row, however few are drawn. Chats are checked turn
        by turn, by the marks of the tokenizer's own template.

        Args:
            batch: What a collator or `apply_chat_template` returns, or one row of that. Or any
                iterable of batches or rows, such as a dataloader or a dataset, which is streamed.
            label_names: The names of the classes, in order or by id as in `config.id2label`.
            task: `"causal"`, `"masked"`, `"seq2seq"`, `"token-classification"`,
                `"sequence-classification"`, or `"preference"` for chosen rows and then as many
                rejected ones. `"auto"` tells it from the labels.
            rows: The numbers of the rows to draw, or `None` for all. `"auto"` draws up to eight,
                those with mistakes first.
            progress: Show a progress bar in a terminal or a notebook.
            **appearance: `direction`, `max_tokens` (of each row), `show_ids` and the other options
                of the look, as for `render`. A terminal shows token tables only with `table=True`.

        Raises:
            TypeError: If this is not a batch of ids.
            ValueError: If an id is not in the vocabulary, the keys do not have the same shape, or
                the labels do not show the task.

        Example:
            >>> batch = {"input_ids": [48, 25, 3763, 50256], "labels": [-100, -100, 3763, -100]}
            >>> view = EncodingVisualizer("gpt2").render_batch(batch)
            >>> [finding.code for finding in view.findings]
            ['end-never-trained']
        """
        from tokenseam.batches.document import draw_batch  # Few calls need it.

        return View(
            draw_batch(self._tokenizer, batch, label_names, task, rows, appearance, progress)
        )

    def diff(
        self, first: object, second: object, *, names: Sequence[str] | None = None, **look: Any
    ) -> "InputDiff":
        """Find where the tokens of two inputs part, such as a trained chat and a served prompt.

        Args:
            first: A text, a chat, ids, or what `align` returns, which is how to give it options.
            second: Another.
            names: What to call the two.
            **look: `show_ids`, `direction`, `header`, `legend`, `notes` and `colors`, as for
                `render`.

        Raises:
            ValueError: If an `Alignment` was made by another tokenizer.

        Example:
            >>> EncodingVisualizer("gpt2").diff("Answer: Fish", "Answer: ").shared
            2
        """
        from tokenseam.differences.inputs import diff_inputs  # Few calls need it.

        return diff_inputs(self._tokenizer.backend(), (first, second), names, **look)

    def explain(self, text: str, *, split_special_tokens: bool | None = None) -> View:
        """Draw the stages of a short text, and the steps by which the model reaches each token.

        The steps are the merges of a BPE, the longest matches of WordPiece or the lattice of
        Unigram. The first 200 tokens are drawn. `split_special_tokens` is as for `align`.

        Raises:
            ValueError: If the text has over 100,000 characters.

        Example:
            >>> "Ġcat" in EncodingVisualizer("gpt2").explain("a cat").to_html()
            True
        """
        from tokenseam.explanation.explanation import explain  # Few calls need it.

        return View(explain(self._tokenizer.backend(), text, split_special_tokens))

    def vocabulary(
        self,
        pattern: "Pattern | None" = None,
        *,
        script: str | None = None,
        kind: "Kind | None" = None,
        ids: Iterable[int] | None = None,
    ) -> "Vocabulary":
        """List the tokens that meet every condition given, in id order. Exact matches show first.

        Args:
            pattern: A substring or a compiled regular expression, looked for in what a token
                spells: `" cat"`, not `"Ġcat"`. With bytes, parts of characters are found too.
            script: A Unicode script, such as `"Hebrew"`, of which the token has a character.
                `"Common"` is for tokens that have only digits, punctuation, spaces or emoji.
            kind: `"text"`, `"byte"`, `"special"` or `"unknown"`.
            ids: Only these tokens, in the order given.

        Raises:
            ValueError: If there is no such script, kind or id.

        Example:
            >>> print(EncodingVisualizer("gpt2").vocabulary("GoldMagikarp"))
            2 tokens of 50,257 · containing “GoldMagikarp” · gpt2
               id  kind  spells                piece
            42202  text  “GoldMagikarp”        GoldMagikarp
            43453  text  “ SolidGoldMagikarp”  ĠSolidGoldMagikarp
        """
        from tokenseam.vocabulary.vocabulary import Vocabulary, search  # Few calls need these.

        return Vocabulary(search(self._tokenizer.backend(), pattern, script, kind, ids))

    def _view(self, backend: Backend, given: Any, annotations: Any, **options: Any) -> View:
        picture = make_picture(backend, given, annotations, converter=self._converter, **options)
        return View(picture_document(picture))
