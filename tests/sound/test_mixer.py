import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.sound.player.mixer import Cue, Mixer
from tests.sound.signals import FADE, RATE, apply_fades, make_noise

A, B = make_noise(0.1).samples, make_noise(0.1, seed=1).samples


def render_frames(mixer, frames, block_size=256):
    out = np.full((frames, 2), np.nan, np.float32)
    for start in range(0, frames, block_size):
        mixer.render_block(out[start : start + block_size])
    return out


def fade_in(samples):
    return apply_fades(samples, fade_out=False)


def fade_out(samples):
    return apply_fades(samples, fade_in=False)


def assert_segments(output, *segments):
    expected = np.concatenate(segments)
    np.testing.assert_allclose(output[: len(expected)], expected, atol=1e-7)
    assert not output[len(expected) :].any()


@pytest.mark.parametrize("block_size", [1, 100, 256, 10_000])
def test_mixer_output_is_independent_of_block_size(block_size):
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(A, 1))
    output = render_frames(mixer, 6000, block_size)
    assert_segments(output, A)
    np.testing.assert_array_equal(output[: len(A)], A)
    assert (mixer.tag, mixer.played_frame_counts) == (None, {1: len(A)})


@pytest.mark.parametrize(("keep_position", "resume_frame"), [(True, 1000 + FADE), (False, 0)])
def test_switch_fades_out_and_then_in(keep_position, resume_frame):
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(A, 1))
    before = render_frames(mixer, 1000)
    mixer.play_cue(Cue(B, 2, keep_position=keep_position))
    assert_segments(
        np.vstack([before, render_frames(mixer, 6000)]),
        fade_out(A[: 1000 + FADE]),
        fade_in(B[resume_frame:]) if keep_position else B,
    )


def test_switch_past_the_end_of_a_shorter_clip_restarts_it():
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(A, 1))
    before = render_frames(mixer, 3000)
    mixer.play_cue(Cue(B[:1000], 2, keep_position=True))
    assert_segments(
        np.vstack([before, render_frames(mixer, 3000)]), fade_out(A[: 3000 + FADE]), B[:1000]
    )


def test_stop_playback_resets_the_position():
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(A, 1))
    before = render_frames(mixer, 1000)
    mixer.stop_playback()
    mixer.play_cue(Cue(B, 2, keep_position=True))
    assert_segments(np.vstack([before, render_frames(mixer, 6000)]), fade_out(A[: 1000 + FADE]), B)


def test_loop_set_around_the_position_does_not_interrupt():
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(A, 1))
    before = render_frames(mixer, 1000)
    mixer.set_loop((500, 2000))
    looped = render_frames(mixer, 3000)
    mixer.set_loop(None)
    output = np.vstack([before, looped, render_frames(mixer, 6000)])
    assert_segments(output, fade_out(A[:2000]), apply_fades(A[500:2000]), fade_in(A[500:]))


def test_set_loop_seeks_to_a_region_outside_the_position():
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(A, 1))
    before = render_frames(mixer, 1000)
    mixer.set_loop((3000, 9999))
    output = np.vstack([before, render_frames(mixer, FADE + 3600)])
    assert_segments(output, fade_out(A[: 1000 + FADE]), *[apply_fades(A[3000:])] * 2)


def test_volume_ramps_and_returns_to_exactly_one():
    mixer, ones = Mixer(RATE), np.ones((RATE, 2), np.float32)
    mixer.set_volume(0.5)
    mixer.play_cue(Cue(ones, 1))
    assert render_frames(mixer, 1000).max() == 0.5
    mixer.set_volume(1.0)
    output = render_frames(mixer, 3000)[:, 0]
    np.testing.assert_allclose(output[:2400], np.linspace(0.5, 1, 2401)[1:], atol=1e-6)
    assert (output[2400:] == 1).all()


def test_click_at_the_first_sample_keeps_its_level_on_every_repeat():
    click = np.zeros((4800, 2), np.float32)
    click[:5] = 0.8
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(click, 1, loop=(0, len(click))))
    np.testing.assert_array_equal(render_frames(mixer, 3 * len(click)), np.tile(click, (3, 1)))


def test_whole_clip_loop_fades_at_the_discontinuity():
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(A, 1, loop=(0, len(A))))
    assert_segments(render_frames(mixer, 2 * len(A)), fade_out(A), apply_fades(A))


def test_stop_just_after_the_start_has_a_full_fade():
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(A, 1))
    before = render_frames(mixer, 10)
    mixer.stop_playback()
    assert_segments(np.vstack([before, render_frames(mixer, 1000)]), fade_out(A[: 10 + FADE]))


def make_plateau(frame_count, sign):
    """Return a constant with its own smooth edges, since the mixer does not fade a clip's ends."""
    distances = np.minimum(np.arange(frame_count), np.arange(frame_count)[::-1])
    return np.tile(sign * np.minimum(distances / FADE, 1)[:, None], 2).astype(np.float32)


positions = st.integers(0, 2500)
loops = st.none() | st.tuples(positions, st.integers(1, 2500)).map(lambda p: (p[0], p[0] + p[1]))
cues = st.builds(
    Cue,
    st.tuples(st.integers(1, 2000), st.sampled_from([-1, 1])).map(lambda p: make_plateau(*p)),
    st.integers(1, 3),
    positions,
    st.booleans(),
    loops,
)
commands = st.one_of(
    st.tuples(st.just("play_cue"), cues),
    st.tuples(st.just("stop_playback")),
    st.tuples(st.just("set_loop"), loops),
    st.tuples(st.just("set_volume"), st.floats(0, 1)),
)


@settings(max_examples=200)
@given(st.lists(st.tuples(commands, st.integers(0, 700)), min_size=2, max_size=12))
def test_mixer_output_is_continuous_for_any_command_sequence(script):
    """Any slope beyond that of a fade, a clip's edge and a volume ramp together is a click."""
    mixer, output = Mixer(RATE), [np.zeros((1, 2))]
    for (name, *arguments), frames in [*script, (("stop_playback",), 2 * FADE)]:
        getattr(mixer, name)(*arguments)
        output.append(render_frames(mixer, frames))
    signal = np.vstack(output)[:, 0]
    assert np.abs(np.diff(signal)).max() <= (np.pi / 2 + 1) / FADE + 1 / 2400 + 1e-6
    assert not signal[-FADE:].any()


@pytest.mark.parametrize("block_size", [1, 100, 10_000])
def test_same_tag_crossfades_without_a_level_dip(block_size):
    quiet, loud, louder = (np.full((9600, 2), level, np.float32) for level in (0.2, 0.4, 0.6))
    mixer = Mixer(RATE)
    mixer.play_cue(Cue(quiet, 1))
    blocks = [render_frames(mixer, 1000)]
    mixer.play_cue(Cue(loud, 1, keep_position=True))
    blocks.append(render_frames(mixer, 100, block_size))
    mixer.play_cue(Cue(louder, 1, keep_position=True))  # during the first cross-fade
    blocks += [render_frames(mixer, 1000, block_size) for _ in range(3)]
    output = np.vstack(blocks)[:, 0]
    assert (output[0], output[-1]) == (quiet[0, 0], louder[0, 0])
    assert 0 <= np.diff(output).min() <= np.diff(output).max() < 0.2 / 470
    assert mixer.played_frame_counts == {1: len(output)}
