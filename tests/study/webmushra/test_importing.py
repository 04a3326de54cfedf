import csv
import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.analysis.reading.source import read_source
from earmark.errors import EarmarkError
from earmark.session.randomization import compute_step_order
from earmark.session.simulated_sessions import simulate_sessions
from earmark.study.validation.loading import load_study
from earmark.study.validation.validator import validate_study
from earmark.study.webmushra.configuration import to_strict_yaml
from earmark.study.webmushra.importing import import_configuration
from earmark.study.yaml.document import parse_document
from tests.studies import run_cli, run_session, write_tone


@pytest.fixture(scope="module")
def config_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lab") / "webMUSHRA" / "configs"
    for index, name in enumerate(["ref", "a", "b c"]):
        write_tone(directory / "sound" / f"{name}.wav", 300 + 100 * index, peak=0.1 / (index + 1))
    shutil.copy(Path(__file__).with_name("all_page_types.yaml"), directory)
    (directory / "logo.png").write_bytes(b"logo")
    (directory.parents[1] / "secret.png").write_bytes(b"secret")
    return directory


@pytest.fixture(scope="module")
def import_result(config_directory, tmp_path_factory):
    return import_configuration(
        config_directory / "all_page_types.yaml", tmp_path_factory.mktemp("study")
    )


def import_pages(config_directory, directory, pages):
    (config_directory / "made.yaml").write_text(
        pages if isinstance(pages, str) else json.dumps(pages)
    )
    return import_configuration(config_directory / "made.yaml", directory)


def make_mushra_page(name, condition_count=1, **overrides):
    stimuli = {f"c{number}": "configs/sound/a.wav" for number in range(condition_count)}
    page = {"type": "mushra", "id": name, "reference": "configs/sound/ref.wav", "stimuli": stimuli}
    return page | overrides


def test_import_converts_every_page_type_to_valid_steps(import_result):
    assert import_result.faults == []
    validated = validate_study(import_result.study)
    study, steps = validated.study, {step.kind: step for step in reversed(validated.study.steps)}
    assert " ".join(step.kind for step in study.steps) == (
        "instructions consent familiarise level mushra instructions bs1116 instructions abx "
        "rate rate familiarise instructions questionnaire"
    )
    assert (study.language, study.translate("booth.finished_detail")) == ("de", "Goodbye")
    assert steps["level"].wording == "Set the level!"
    mushra, abx, rate = steps["mushra"], steps["abx"], steps["rate"]
    assert (mushra.anchors, mushra.switching, mushra.training) == (["anchor35"], "restart", False)
    assert mushra.questions == {"quality": "Task: rate each one."}
    assert {source.programme for source in mushra.stimuli} == {"castanets", "speech"}
    assert (abx.form, abx.rounds, abx.undecided) == ("two_interval", 1, "I don't know")
    assert (rate.labels, rate.values, rate.per_page) == (["Bad", "Good"], [1, 5], 2)
    assert (
        len(
            {gain for resources in validated.step_resources for gain in resources.gains_db.values()}
        )
        == 1
    )


def test_import_handles_omitted_html_end_tags(config_directory, tmp_path):
    html = "<ul><li>a<li>b</ul><table><tr><td>c<td>d<tr><td>e<td>f</table>"
    result = import_pages(
        config_directory, tmp_path, {"pages": [{"type": "generic", "content": html}]}
    )
    expected = "- a\n- b\n\n| c | d |\n| --- | --- |\n| e | f |"
    assert load_study(result.study).steps[0].text == expected


def test_import_converts_html_and_copies_only_local_images(import_result):
    validated = validate_study(import_result.study)
    first = validated.study.steps[0]
    rendered = first.render_text(validated.step_resources[0])
    assert first.heading == "[1] Welcome"
    assert "<p>Note: wear <strong>headphones</strong>. 2*3 is six.</p>" in rendered.html
    assert "<li>Step one: listen</li>\n<li>Rate</li>" in rendered.html
    assert "steal" not in rendered.html
    assert [p.read_bytes() for p in (import_result.study.parent / "pictures").iterdir()] == [
        b"logo"
    ]


def test_import_lists_unsupported_options_in_notes_and_file(import_result):
    unsupported = (
        "showButtonPreviousPage remoteService <script> example.org secret.png defaultVolume "
    )
    unsupported += "showConditionNames spatial showResults pictures Consent reference_"
    for text in (
        "\n".join(import_result.notes),
        import_result.study.read_text().partition("title:")[0],
    ):
        assert [word for word in unsupported.split() if word not in text] == []


def test_import_keeps_nested_list_together_in_random_order(import_result):
    study = load_study(import_result.study)
    orders = {tuple(compute_step_order(study, 1, seed)[4:10]) for seed in range(20)}
    assert orders == {(4, 5, 6, 7, 8, 9), (4, 7, 8, 5, 6, 9)}


def test_export_writes_webmushra_csv_format(import_result, tmp_path, capsys):
    validated = validate_study(import_result.study)
    run_session(validated, tmp_path / "s", "S01")
    run_session(validated, tmp_path / "s", "S02", count=6)
    assert run_cli(capsys, "export", tmp_path / "s", "--to", tmp_path / "plain")[0] == 0
    assert not (tmp_path / "plain" / "mushra.csv").exists()
    assert run_cli(capsys, "export", tmp_path / "s", "--to", tmp_path, "--webmushra")[0] == 0
    header, *rows = csv.reader((tmp_path / "mushra.csv").read_text("utf-8").splitlines())
    assert ",".join(header) == (
        "session_test_id,age,hand,remarks,session_uuid,trial_id,rating_stimulus,rating_score,"
        "rating_time,rating_comment"
    )
    ((test_id, age, hand),) = {tuple(row[:3]) for row in rows}
    assert (test_id, age in ("18", "19", "20"), hand in ("l", "r")) == ("codec_check", True, True)
    ratings = csv.DictReader((tmp_path / "ratings.csv").read_text("utf-8-sig").splitlines())
    mushra_rows = [row for row in ratings if (row["kind"], row["subject"]) == ("mushra", "S01")]
    assert [row[5:8] for row in rows] == [
        [r["programme"], r["item"], r["rating"]] for r in mushra_rows
    ]
    assert {row[6] for row in rows} == {"reference", "anchor35", "aac", "untouched"}
    assert int(rows[0][8]) == pytest.approx(1000 * float(mushra_rows[0]["response_time"]), abs=1)


def test_import_splits_excess_conditions_across_steps(config_directory, tmp_path):
    result = import_pages(
        config_directory, tmp_path, {"pages": [make_mushra_page("big", 11, createAnchor70=True)]}
    )
    names = [source.condition for step in load_study(result.study).steps for source in step.stimuli]
    assert result.faults == []
    assert sorted(names) == sorted(["reference"] * 2 + [f"c{number}" for number in range(11)])


def test_import_command_reports_missing_audio_and_never_overwrites(
    config_directory, tmp_path, capsys
):
    (config_directory / "lost.yaml").write_text(
        json.dumps({"pages": [make_mushra_page("p", reference="gone.wav")]})
    )
    status, output, _ = run_cli(capsys, "import", config_directory / "lost.yaml", "--to", tmp_path)
    assert (status, "gone.wav does not exist" in output) == (0, True)
    before = (tmp_path / "study.yaml").read_bytes()
    status, _, error = run_cli(
        capsys, "import", config_directory / "all_page_types.yaml", "--to", tmp_path
    )
    assert (status, "exists already" in error) == (2, True)
    assert [path.read_bytes() for path in tmp_path.iterdir() if path.is_file()] == [before]


ALIAS_BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("title: A study\nsteps: []", "not a webMUSHRA configuration"),
        ("pages:\n  - type: spatial", "none of its pages"),
        ("pages:\n  - type: generic\n    content: a: b\n   id: c", "line 4"),
        ("pages: " + "[" * 500, "nested"),
        ("pages:\n  - type: generic\n    content: " + "<b>" * 500, "nested"),
        (ALIAS_BOMB, "aliases"),
        (f"p: &p {{type: generic, content: {'x' * 9999}}}\npages: [{'*p, ' * 200}]", "aliases"),
        (f"p: &p {{type: generic}}\npages: [{'*p, ' * 1001}]", "1,000 pages"),
        ("#" * 2**21, "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_import_rejects_invalid_configuration_without_writing(
    config_directory, tmp_path, text, expected_message
):
    with pytest.raises(EarmarkError, match=expected_message):
        import_pages(config_directory, tmp_path / "new", text)
    assert not (tmp_path / "new").exists()


@given(st.lists(st.text("aé:<>'\"\\%@`{}[],-?", min_size=1, max_size=6), min_size=1, max_size=4))
def test_to_strict_yaml_preserves_content_and_line_numbers(words):
    text = "pages:\n- content: x " + "\n    ".join(words) + " # why\n  id: next\n"
    document = parse_document(to_strict_yaml(text), Path())
    assert document.data == {"pages": [{"content": " ".join(["x", *words]), "id": "next"}]}
    assert document.line_numbers["pages", 0, "id"] == 2 + len(words)


TREES = st.recursive(
    st.sampled_from(["mushra", "bs1116", "paired_comparison", "consent"]),
    lambda children: st.builds(list.__add__, st.sampled_from([[], ["random"]]), st.lists(children)),
    max_leaves=6,
)


@settings(max_examples=25)
@given(TREES)
def test_import_of_any_nesting_is_valid_and_has_each_page_once(
    config_directory, tmp_path_factory, tree
):
    ids = []

    def build_pages(entry):
        if isinstance(entry, list):
            return [child if child == "random" else build_pages(child) for child in entry]
        ids.extend([f"p{len(ids)}"] * (entry != "consent"))
        return make_mushra_page(f"p{len(ids) - 1}", type=entry, content="Text")

    result = import_pages(
        config_directory, tmp_path_factory.mktemp("any"), {"pages": build_pages([tree, "mushra"])}
    )
    study = load_study(result.study)
    steps = [study.steps[index] for index in compute_step_order(study, 1, 0)]
    programmes = [
        source.programme
        for step in steps
        for source in getattr(step, "stimuli", [])
        if source.condition == "c0"
    ]
    assert (result.faults, sorted(programmes), programmes[-1]) == ([], sorted(ids), ids[-1])


MALFORMED_VALUES = st.recursive(
    st.none() | st.text("a1.<&%/\n\0", max_size=4) | st.just("configs/sound/a.wav"),
    lambda children: (
        st.lists(children, max_size=2)
        | st.dictionaries(
            st.sampled_from(["value", "label", "type", "name", ""]), children, max_size=3
        )
    ),
    max_leaves=4,
)
TYPES = "generic volume mushra likert_multi_stimulus likert_single_stimulus finish"
KEYS = "id name content stimulus stimuli reference response questionnaire"


@settings(max_examples=50)
@given(
    st.sampled_from(TYPES.split()), st.dictionaries(st.sampled_from(KEYS.split()), MALFORMED_VALUES)
)
def test_import_continues_after_malformed_page(
    config_directory, tmp_path_factory, kind, malformed_fields
):
    pages = [make_mushra_page("good"), make_mushra_page("odd", type=kind) | malformed_fields]
    result = import_pages(config_directory, tmp_path_factory.mktemp("odd"), {"pages": pages})
    assert load_study(result.study).steps[0].stimuli[0].programme == "good"


def test_import_keys_are_case_insensitive(config_directory, tmp_path):
    page = make_mushra_page("p", 2, createanchor35=True, Content="Rate</br>it")
    page["STIMULI"] = {"C1": "configs/sound/a.wav", "c1": page.pop("stimuli")["c1"]}
    last = {"Type": "Finish", "popupcontent": "Bye"}
    study = load_study(
        import_pages(config_directory, tmp_path, {"TestName": "T", "Pages": [page, last]}).study
    )
    (step,) = study.steps
    assert (study.title, study.translate("booth.finished_detail")) == ("T", "Bye")
    assert (step.anchors, step.questions) == (["anchor35"], {"quality": "Rate it"})
    assert [source.condition for source in step.stimuli] == ["reference", "C1", "c1"]


def test_import_skips_page_over_html_tag_limit(config_directory, tmp_path):
    pages = [make_mushra_page("p"), {"type": "generic", "id": "long", "content": "<br>" * 100_000}]
    (note,) = import_pages(config_directory, tmp_path, {"pages": pages}).notes
    assert note.startswith("Page long: LEFT OUT: its text has over 2,000 tags")


@pytest.mark.parametrize("content", ["Valid YAML", "Note: invalid YAML"])
def test_import_reads_wrapped_values(config_directory, tmp_path, content):
    text = (
        "testname: A long\n  name\npages:\n- type: generic\n  name: Two\n    lines\n"
        f"  content: {content}\n"
    )
    study = load_study(import_pages(config_directory, tmp_path, text).study)
    assert (study.title, study.steps[0].heading) == ("A long name", "Two lines")


def make_worded_page(page_id, content, audio):
    page = make_mushra_page(page_id, content=content)
    return page | {"stimuli": {"codec": f"configs/sound/{audio}.wav"}}


def test_pages_whose_content_names_the_programme_are_one_question(config_directory, tmp_path):
    pages = [make_worded_page("p1", "Rate the drums", "a"), make_worded_page("p2", "Speech", "b c")]
    validated = validate_study(import_pages(config_directory, tmp_path, {"pages": pages}).study)
    wordings = [step.questions["quality"] for step in validated.study.steps]
    assert wordings == ["Rate the drums", "Speech"]
    simulate_sessions(validated, tmp_path / "sessions", 1, 0)
    (question,) = read_source(tmp_path / "sessions").questions
    assert (question.name, sorted(question.programmes)) == ("quality", ["p1", "p2"])


@pytest.mark.parametrize(
    ("pages", "expected_groups"),
    [
        ("1:dog quality:a|2:dog timing:a|3:rain timing:b|4:rain quality:b", "1221"),  # same audio
        ("1:dog:a|2:rain:b|text|3:dog:c|4:rain:d", "1122"),  # a second part, with instructions
        ("text|1:dog:a|text|2:rain:b", "11"),  # an introduction to each programme
        ("1:Try it out:a|2:Rate it:b|3:Rate it:c|text|4:Rate it:d", "2111"),
        ("training:dog:a|2:rain:b|3:wind:c", "211"),
    ],
)
def test_pages_are_grouped_into_questions(config_directory, tmp_path, pages, expected_groups):
    entries = [
        make_worded_page(*page.split(":")) if ":" in page else {"type": "generic", "content": page}
        for page in pages.split("|")
    ]
    steps = load_study(import_pages(config_directory, tmp_path, {"pages": entries}).study).steps
    names = [name for step in steps for name in getattr(step, "questions", ())]
    assert names == [{"1": "quality", "2": "quality_2"}[group] for group in expected_groups]
