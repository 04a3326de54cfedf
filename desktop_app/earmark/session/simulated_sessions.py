"""Runs simulated subjects through the same runner as real ones."""

from contextlib import closing
from pathlib import Path

from earmark.progress import Progress
from earmark.session.randomization import derive_seed
from earmark.session.runner import SessionRunner
from earmark.session.simulation.subject import SimulatedSubject
from earmark.session.startup import SessionRequest, start_session
from earmark.session.steps.joint_trials import simulate_trial_response
from earmark.session.store.history import load_history
from earmark.session.trial import PlaybackMetrics
from earmark.study.design import count_visits
from earmark.study.validation.validated_study import ValidatedStudy


def simulate_sessions(
    validated_study: ValidatedStudy,
    sessions_directory: Path,
    subject_count: int,
    seed: int,
    progress: Progress | None = None,
) -> list[Path]:
    """Simulate `subject_count` subjects, numbered after existing ones; return their log paths.

    Subjects join the study's groups in turn, and attend every visit that a step names.
    """
    study, trial_count = validated_study.study, validated_study.trial_count
    history = load_history(validated_study, sessions_directory)
    first = max(history.get_subject_numbers("simulated").used_numbers, default=0) + 1
    groups = study.groups or [""]
    visits = [
        (number, group, visit)
        for number in range(first, first + subject_count)
        for group in [groups[(number - 1) % len(groups)]]
        for visit in range(1, count_visits(study) + 1)
        if any(step.applies_to(visit, group) for step in study.steps)
    ]
    log_paths = []
    for completed_count, (number, group, visit) in enumerate(visits):
        request = SessionRequest(
            subject=f"sim{number:02}",
            sessions_directory=sessions_directory,
            mode="simulated",
            force_new_visit=True,
            seed=derive_seed(seed, number) if visit == 1 else derive_seed(seed, number, visit),
            group=group,
        )
        subject = SimulatedSubject(seed, number, visit)
        with closing(start_session(validated_study, request, {})) as runner:
            answer_count = 0
            while answer_next_trial(runner, subject):
                answer_count = min(answer_count + 1, trial_count)
                if progress:
                    progress(
                        completed_count * trial_count + answer_count, len(visits) * trial_count
                    )
        log_paths.append(runner.log.path)
    return log_paths


def answer_next_trial(runner: SessionRunner, subject: SimulatedSubject) -> bool:
    """Answer one trial. Return False if the session has ended."""
    trial = runner.advance_to_trial()
    if trial is None:
        return False
    if runner.is_on_break:
        break_seconds = 60 * runner.validated_study.study.break_minutes
        runner.log_answer(-trial.number, None, PlaybackMetrics(response_time=break_seconds))
    index = trial.step_index
    trial_count, step_seconds = runner.step_estimates[index]
    mean_seconds = step_seconds / max(trial_count, 1)
    seconds = mean_seconds * subject.rng.lognormal(sigma=0.25)
    pad_count = len(trial.stimuli)
    metrics = PlaybackMetrics(
        response_time=seconds,
        play_counts=(1,) * pad_count,
        played_seconds=(seconds / (pad_count + 1),) * pad_count,
    )
    value = simulate_trial_response(runner.get_logic(index), trial, subject)
    runner.log_answer(trial.number, value, metrics)
    return True
