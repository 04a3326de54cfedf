"""File name patterns, such as `{programme}/*_{condition}.wav`."""

import fnmatch
import glob
import re
from unicodedata import normalize

MAX_WILDCARDS = 10
_WILDCARD_REGEXES = {
    "**/": "(?:.+/)?",
    "{programme}": "(?P<programme>[^/]+?)",
    "{condition}": "(?P<condition>[^/]+?)",
}
# A run of * and ? is one wildcard: separate ones would cause exponential backtracking.
WILDCARD = re.compile(r"(\*\*/|\{programme\}|\{condition\}|(?:(?!\*\*/)[*?])+)")


class FilePattern:
    """A case-insensitive pattern. Raises `ValueError` if `text` is invalid."""

    def __init__(self, text: str) -> None:
        parts = WILDCARD.split(normalize("NFC", text))
        literals, wildcards = parts[::2], parts[1::2]
        if wildcards.count("{programme}") > 1 or wildcards.count("{condition}") > 1:
            raise ValueError(f"{text!r} uses a placeholder twice. Replace one of them with *.")
        if len(wildcards) > MAX_WILDCARDS:
            raise ValueError(
                f"{text!r} has over {MAX_WILDCARDS} wildcards. One * can replace several."
            )
        parts[::2], parts[1::2] = map(re.escape, literals), map(_to_regex, wildcards)
        self._regex = re.compile("".join(parts), re.IGNORECASE)
        # The prefilter never backtracks, so it rejects other names quickly.
        prefilter = fnmatch.translate("*".join(map(glob.escape, literals)))
        self._prefilter = re.compile(prefilter, re.IGNORECASE)

    def match_name(self, name: str) -> re.Match[str] | None:
        return self._prefilter.match(name) and self._regex.fullmatch(name)


def _to_regex(wildcard: str) -> str:
    if wildcard in _WILDCARD_REGEXES:
        return _WILDCARD_REGEXES[wildcard]
    return "[^/]" * wildcard.count("?") + "[^/]*" * ("*" in wildcard)
