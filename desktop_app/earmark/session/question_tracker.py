"""Tracks the questions that a session has shown, to announce and colour a new one."""


class QuestionTracker:
    """Decides when the subject must be told that the question has changed."""

    def __init__(self) -> None:
        self._wordings: list[str] = []  # of all questions so far, including before a resume
        self._shown: tuple[int, str] | None = None  # the last trial's number and wording
        self._is_announcement_due = False

    def register_wording(self, wording: str) -> None:
        if wording not in self._wordings:
            self._wordings.append(wording)

    def get_question_index(self, wording: str) -> int:
        return self._wordings.index(wording) if wording in self._wordings else 0

    def needs_announcement(self, number: int, wording: str) -> bool:
        """Call for each listening trial shown. A trial that is shown again gets the same result."""
        if self._shown is None:  # after a resume, the subject may not remember the question
            self._is_announcement_due = len(self._wordings) > 1
        elif self._shown[0] != number:
            self._is_announcement_due = wording != self._shown[1]
        self._shown = number, wording
        return self._is_announcement_due
