"""What counts as a word, for training and for queries alike."""

import unicodedata

import numpy as np

from w2v_jax.errors import UserError

TOKENIZERS = ("whitespace", "words")
LONGEST_TOKEN = 10_000_000  # in characters, before the tokenizer splits it further

_OTHER, _LETTER, _JOINER, _LINE_END = range(4)
_JOINERS = "'_\u200c\u200d"  # the last two shape letters in Persian and Indic scripts
_RESPELLINGS = {
    "\u2019": "'",
    "i\u0307": "i",  # the lower case of Turkish İ
    "\u00ad": "",  # soft hyphen
    "\ufe0f": "",  # the mark that turns a symbol into an emoji
}


def check(tokenizer: str) -> None:
    if tokenizer not in TOKENIZERS:
        raise UserError(f"{tokenizer!r} is not a tokenizer; choose from {', '.join(TOKENIZERS)}")


def tokenize(text: str, tokenizer: str, separator: str | None = None) -> list[str]:
    """The tokens that training would read from `text`, once `normalize` has composed them.

    That is left to the caller, since a model may hold a decomposed word.
    """
    check(tokenizer)
    text = text.replace("\ufeff", "")
    if tokenizer == "words":
        return only_words(text.replace(separator or " ", " ")).split()
    if separator is None:
        return text.split()
    return list(filter(None, map(str.strip, text.replace("\xa0", " ").split(separator))))


def normalize(word: str, tokenizer: str) -> str:
    """A query word as training would have spelled it."""
    if tokenizer == "whitespace":
        return compose(word)
    words = tokenize(word, tokenizer)
    return words[0] if len(words) == 1 else _fold(word)


def compose(text: str) -> str:
    """The text with each letter and its accents as one character, where Unicode has one."""
    return unicodedata.normalize("NFC", text)


def only_words(text: str) -> str:
    """The text in lower case, with a space for every character outside a word except "\\n".

    A word is letters, marks and digits, and any single joiner between two of those.
    """
    text = _fold(text)
    if text.isalnum():
        return text
    codes = np.frombuffer(f" {text} ".encode("utf-32-le", "surrogatepass"), "<u4")
    present = np.flatnonzero(np.bincount(codes))
    kinds = np.zeros(present[-1] + 1, np.int8)
    kinds[present] = [_kind(chr(code)) for code in present]
    kind = kinds.take(codes)
    before, here, after = kind[:-2], kind[1:-1], kind[2:]
    joins = (here == _JOINER) & (before == _LETTER) & (after == _LETTER)
    kept = (here == _LETTER) | (here == _LINE_END) | joins
    return np.where(kept, codes[1:-1], ord(" ")).tobytes().decode("utf-32-le")


def _kind(character: str) -> int:
    if unicodedata.category(character)[0] in "LMN":
        return _LETTER
    if character in _JOINERS:
        return _JOINER
    return _LINE_END if character == "\n" else _OTHER


def _fold(text: str) -> str:
    text = text.lower()
    for old, new in _RESPELLINGS.items():
        text = text.replace(old, new)
    return compose(text)
