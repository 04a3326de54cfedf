"""Finds the questions that an edit rewords, so that they can be declared the same in advance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.session.identity.design import get_design
from earmark.session.identity.questions import AskedQuestion, list_questions
from earmark.session.store.annotating import save_annotation
from earmark.session.store.catalogue import SessionEntry, list_study_aliases, load_catalogue
from earmark.study.definition import Study


@dataclass(frozen=True)
class Rewording:
    before: AskedQuestion
    after: AskedQuestion


def find_rewordings(session: SessionEntry, saved: Study, edited: Study) -> list[Rewording]:
    """Return the questions of `saved` that differ in `edited` by their wording alone.

    `session` is one of the study's sessions, and supplies the checksums of its files.
    """
    design = get_design(session.header, session.path)
    before, after = (list_questions(replace(design, study=study)) for study in (saved, edited))
    before_keys, after_keys = ({item.key for item in questions} for questions in (before, after))
    removed = [question for question in before if question.key not in after_keys]
    rewordings = []
    for new in after:
        old = next((item for item in removed if replace(item, wording=new.wording) == new), None)
        if old and new.key not in before_keys:
            removed.remove(old)
            rewordings.append(Rewording(old, new))
    return rewordings


def declare_rewordings(
    sessions_directory: Path, sessions: Sequence[SessionEntry], rewordings: Sequence[Rewording]
) -> None:
    """Pool each question's answers in `sessions` with those to its new wording."""
    for rewording in rewordings:
        before, after = rewording.before, rewording.after
        save_annotation(
            load_catalogue(sessions_directory),
            "same_question",
            sessions,
            text=f"{before.describe_content()} and {after.describe_content()}",
            study_ids=list_study_aliases(sessions),
            pairs=[(before.key, after.key)],
        )
