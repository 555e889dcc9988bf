"""Whether all that participants read is in the language and direction that `words.toml` names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator

from server.documents import load_document
from server.participants.instructions import unshown_words
from server.stimuli.pictures import BUILT_IN
from server.words import (
    DEFAULTS,
    PATTERNS,
    PLACEHOLDER,
    WORDS_FILE,
    Words,
    load_words,
    missing_words,
    study_texts,
)
from study.folder import SETTINGS_FILE, Study
from study.settings import Settings

DOCUMENTS = ("consent", "debrief")

ONLY_ENGLISH = re.compile(
    r"about|and|any|did|does|from|how|its|not|our|please|should|thank|that|the|their|there|they"
    r"|this|were|what|when|where|which|who|with|would|you|your"
)
MAYBE_ENGLISH = re.compile(r"a|an|are|as|at|be|by|can|for|have|in|is|it|of|on|or|to|was|we|will")
"""These are as common, but other languages have them too."""

MOSTLY = 2 / 3
"""A document with less English than this may be bilingual, or quote a paper, on purpose."""


def language_problems(study: Study) -> Iterator[str]:
    words = load_words(study)
    yield from misspelt_lines(study.settings, words)
    yield from _wrong_direction(words)
    if _is_in_english(words):
        return
    but = f'but {WORDS_FILE} has language = "{words.texts["page.language"]}"'
    for name in DOCUMENTS:
        if _english_share(load_document(study, name).markdown) > MOSTLY:
            yield f"{name}.md is in English, {but}. Translate it."
    missing = missing_words(study)
    if keys := _english_keys(study.settings, words, missing):
        yield (
            f"Participants would read {_some(keys)} in English, {but}. Translate each line there."
            " `curriculab words` prints those that the file lacks."
        )
    if texts := _english_texts(study.settings, words, missing):
        yield (
            f"Participants would read {_some([repr(text) for text in texts])} from {SETTINGS_FILE}"
            f" in English, {but}. Translate each under [study] there."
        )


def language_cautions(study: Study) -> Iterator[str]:
    words = load_words(study)
    for name in DOCUMENTS:
        text = load_document(study, name).markdown
        share = _english_share(text)
        if not _is_in_english(words) and 0 < share <= MOSTLY:
            yield f"Part of {name}.md seems to be in English, unlike the study."
        if _is_in_english(words) and share == 0 and len(text) > 200:
            yield (
                f"{name}.md does not seem to be in English, unlike the instructions. `curriculab"
                " words` writes those out for translation."
            )


def reads_as_english(text: str) -> bool:
    """Judge by the commonest words, of which English prose has about two in five."""
    found = re.findall(r"\w+", text.lower())
    sure = list(filter(ONLY_ENGLISH.fullmatch, found))
    common = sure + list(filter(MAYBE_ENGLISH.fullmatch, found))
    return len(set(common)) >= 2 and len(sure) >= len(found) / 15 and len(common) >= len(found) / 5


def _english_share(markdown: str) -> float:
    """The share of the text that is in English paragraphs. A heading may be too short to tell."""
    prose = re.sub(r"\]\([^)]*\)", "", markdown)  # without the addresses of links and images
    parts = [part.strip() for part in re.split(r"(?m)\n\s*\n|(^#.*)", prose) if part]
    english = sum(len(part) for part in parts if reads_as_english(part))
    other = sum(len(p) for p in parts if not reads_as_english(p) and not p.startswith("#"))
    return english / max(1, english + other)


def _english_keys(settings: Settings, words: Words, missing: Words) -> list[str]:
    return [
        key
        for key, text in words.texts.items()
        if text == DEFAULTS[key]
        and _needs_translating(text, left_out=key in missing.texts)
        and key not in PATTERNS.keys() | unshown_words(settings.design)
        and (settings.recruitment.prolific or not key.startswith("prolific."))
    ]


def _english_texts(settings: Settings, words: Words, missing: Words) -> list[str]:
    """The study file's own texts may be in the study's language already."""
    starter = _starter_texts()
    return [
        text
        for text in study_texts(settings)
        if text not in words.translations
        and (text in starter or reads_as_english(text))
        and _needs_translating(text, left_out=text in missing.translations)
    ]


def _needs_translating(english: str, *, left_out: bool) -> bool:
    """A single word that the file keeps, such as "otter", may be the same in its language."""
    return len(re.findall(r"\w+", PLACEHOLDER.sub("", english))) >= (1 if left_out else 2)


def misspelt_lines(settings: Settings, words: Words) -> Iterator[str]:
    """A file may translate starter texts that this study does not use, so that it can be shared."""
    for text in sorted(words.translations.keys() - study_texts(settings) - _starter_texts()):
        yield (
            f"[study] in {WORDS_FILE} translates {text!r}, which {SETTINGS_FILE} does not hold."
            " Spell the left side as it is there, or delete the line."
        )


def _wrong_direction(words: Words) -> Iterator[str]:
    letters = PLACEHOLDER.sub("", "".join(words.texts.values()))
    kinds = Counter(map(unicodedata.bidirectional, letters))
    if kinds["R"] + kinds["AL"] > kinds["L"] and words.texts["page.direction"] != "rtl":
        yield f'{WORDS_FILE} is written from right to left. Set direction = "rtl" under [page].'


def _starter_texts() -> set[str]:
    return {*study_texts(Settings()), *(path.stem for path in BUILT_IN.glob("*.svg"))}


def _is_in_english(words: Words) -> bool:
    return words.texts["page.language"].lower().partition("-")[0] in ("en", "eng")


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
