"""A study file that a test edits between sessions, and the results of those sessions."""

import json
from contextlib import closing

import pandas as pd

from earmark.analysis.export import export_results
from earmark.analysis.reading.source import read_source
from earmark.session.startup import SessionRequest, start_session
from earmark.session.store.annotating import annotate_sessions, select_sessions
from earmark.session.store.catalogue import load_catalogue
from earmark.study.validation.validator import validate_study
from tests.studies import answer_trials, write_study

COMPARE = "{kind: compare, trials: 4}"
RATE = "{kind: rate, scale: acr}"
QUESTIONNAIRE = "{kind: questionnaire, questions: [{name: age, wording: Age, answer: number}]}"


class Lab:
    """With `is_first_release`, each log is reduced to the keys that release 0.1.0 wrote."""

    def __init__(self, directory, sessions=None, *, is_first_release=False, booth="booth-a"):
        self.directory, self.booth = directory, booth
        self.sessions, self.export = sessions or directory / "sessions", directory / "export"
        self.is_first_release = is_first_release

    def write_study(self, *steps, title="Tones", stimuli="audio", names="abcd", extra=""):
        """Write the study file, and a tone for each of `names` unless there is audio already."""
        text = f"title: {title}\nfeatures: none\nstimuli: {stimuli}\n{extra}\n"
        text += f"steps: [{', '.join(steps)}]"
        has_audio = (self.directory / "audio").exists()
        self.study = validate_study(write_study(self.directory, text, "" if has_audio else names))

    def open_session(self, subject, **options):
        request = SessionRequest(subject=subject, sessions_directory=self.sessions, **options)
        return closing(start_session(self.study, request, {"computer": self.booth}))

    def run_session(self, subject, count=10**6, **options):
        with self.open_session(subject, **{"seed": sum(subject.encode())} | options) as runner:
            answer_trials(runner, count, runner.header.subject_number)
        if self.is_first_release:
            remove_new_keys(runner.log.path)
        return runner.log.path

    def annotate_sessions(self, kind, selector, text=""):
        entries = select_sessions(load_catalogue(self.sessions).entries, selector)
        return annotate_sessions(self.sessions, kind, [e.header.session for e in entries], text)

    def read_datasets(self):
        """Return the datasets of the sessions and of their export."""
        export_results(self.sessions, self.export)
        return read_source(self.sessions), read_source(self.export)

    def read_table(self, name):
        export_results(self.sessions, self.export)
        return pd.read_csv(self.export / f"{name}.csv", keep_default_na=False)


def remove_new_keys(log):
    header, *events = log.read_text().splitlines()
    fields = json.loads(header)
    for key in ("study_id", "previous_session", "group"):
        fields.pop(key, None)
    log.write_text("\n".join([json.dumps(fields), *events, ""]))
    if (personal := log.with_suffix(".personal")).exists():
        lines = map(json.loads, personal.read_text().splitlines())
        old_lines = ({k: v for k, v in line.items() if k != "session"} for line in lines)
        personal.write_text("".join(json.dumps(line) + "\n" for line in old_lines))


def swap_files(first, second):
    first_content = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(first_content)


def count_subjects(dataset):
    """Return the number of subjects who answered each question."""
    return {question.name: len(question.get_subject_codes()) for question in dataset.questions}
