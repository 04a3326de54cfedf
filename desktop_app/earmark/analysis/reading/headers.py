"""The vocabulary of other labs' column headers, and what a header or its cells suggest."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from earmark.storage.tables.columns import CategoricalColumn
from earmark.storage.tables.numbers import is_missing, is_number

_WORDS_BY_GROUP = {
    "condition": "condition cond system method model codec algorithm treatment",
    "stimulus": "stimulus stimuli item sound sample file clip audio wav url video image",
    "subject": "subject subj listener participant observer assessor rater user judge worker "
    "annotator evaluator respondent panelist panellist tester voter reviewer prolificpid pid vp "
    "proband teilnehmer hörer auditeur sujet oyente sujeto",
    "winner": "winner choice chosen preferred preference pick picked selected selection better "
    "best vote answer response",
    "loser": "loser worse rejected",
    "rating": "rating score vote opinionscore grade mos judgement judgment value response answer",
    "ranking": "ranking page set screen",
    "correct": "correct iscorrect",
    "programme": "programme program scene song excerpt sentence utterance signal material track "
    "piece page",
    "question": "experiment task criterion dimension aspect test",
    "metadata": "age gender sex year years experience date time timestamp duration seconds ms rt "
    "order index position repetition rep repeat round block trial page set visit comment comments "
    "remark remarks note notes mean average avg median sd std stdev se ci total sum count n min "
    "max mos dmos headphones device browser language country talker speaker bitrate snr reward "
    "group expert expertise musician",
}
_WORDS = {group: text.split() for group, text in _WORDS_BY_GROUP.items()}
CONDITION_WORDS = _WORDS.pop("condition")
_METADATA_WORDS = frozenset(_WORDS.pop("metadata"))
_ITEM_WORDS = [*CONDITION_WORDS, *_WORDS.pop("stimulus")]


def _list_side_keys(letter: str, number: str, *positions: str) -> list[str]:
    nouns = ("option", "player", "choice", *_ITEM_WORDS)
    suffixed = [noun + side for side in (letter, number, *positions) for noun in nouns]
    return [letter, *positions, *suffixed, *(side + noun for side in positions for noun in nouns)]


ROLE_WORDS = _WORDS | {
    "item": _ITEM_WORDS,
    "a": _list_side_keys("a", "1", "left", "first"),
    "b": _list_side_keys("b", "2", "right", "second"),
}
"""Header keys for each role, in order of preference. `COLUMN_ALIASES` take precedence."""

_NON_ATTRIBUTE_WORDS = frozenset(("email", "mail", "nickname", "uuid", "ip", "time", "comment"))
_ID_SUFFIX = re.compile(r"(?<=..)(ids?|uuid|names?|no|nr|num|number|code|index|idx)$")
_CROWDSOURCING_PREFIX = re.compile(r"^(input|answer)\.", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")


def split_words(header: str) -> list[str]:
    """Split `Answer.q1_audioUrl` into q, audio and url."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _CROWDSOURCING_PREFIX.sub("", header))
    return re.findall(r"[^\W\d_]+", text.casefold())


def make_header_key(header: str) -> str:
    """Reduce `WorkerId`, `worker_name` and `Input.worker` to `worker`."""
    key = re.sub(r"[\W_]", "", _CROWDSOURCING_PREFIX.sub("", header).casefold())
    return _ID_SUFFIX.sub("", key)


def find_headers(headers: Iterable[str], words: list[str]) -> list[str]:
    """Return the headers whose key, or its singular, is among `words`, in the order of `words`."""
    ranks = {word + s: rank for s in ("s", "") for rank, word in enumerate(words)}
    keys = {header: make_header_key(header) for header in headers}
    return sorted((h for h, key in keys.items() if key in ranks), key=lambda h: ranks[keys[h]])


def is_metadata_header(header: str) -> bool:
    """Return whether `header` names neither a subject nor a condition, as `age` or `95% CI` do."""
    words = split_words(header)
    return bool(words) and not _METADATA_WORDS.isdisjoint({words[0], words[-1], "".join(words)})


def is_condition_header(header: str) -> bool:
    """Return whether a wide table's `header` can name a condition: `snr_5` can, `snr` cannot."""
    has_level = _NUMBER.search(header) and "ci" not in split_words(header)
    return bool(has_level) or not is_metadata_header(header)


def is_attribute_header(header: str) -> bool:
    """Return False for columns that identify a person or log a trial, which describe no group."""
    return _NON_ATTRIBUTE_WORDS.isdisjoint(split_words(header)[-1:])


def is_numeric_column(cells: CategoricalColumn) -> bool:
    """Return whether most filled cells are numbers, so that a typo is reported, not skipped."""
    counts = np.bincount(cells.codes, minlength=len(cells.values))
    is_filled = np.array([not is_missing(value) for value in cells.values], bool)
    is_numeric = np.array([is_number(value) for value in cells.values], bool)
    return bool(2 * counts[is_numeric].sum() > counts[is_filled].sum())


def group_numbered_headers(headers: Iterable[str]) -> dict[str, list[str]]:
    """Group `vote_1` and `vote_2` under the pattern `vote_*`. Omit patterns with one header."""
    groups = defaultdict(list)
    spellings: dict[str, str] = {}
    for header in headers:
        if _NUMBER.search(header):
            pattern = _NUMBER.sub("*", header, count=1)
            groups[spellings.setdefault(pattern.casefold(), pattern)].append(header)
    return {pattern: members for pattern, members in groups.items() if len(members) > 1}


def match_pattern(headers: Iterable[str], pattern: str) -> dict[str, str]:
    """Return the headers that match `pattern`, keyed by the text in place of its first `*`."""
    prefix, _, suffix = pattern.casefold().partition("*")
    return {
        key[len(prefix) : len(key) - len(suffix)]: header
        for header in headers
        if (key := header.casefold()).startswith(prefix) and key[len(prefix) :].endswith(suffix)
    }
