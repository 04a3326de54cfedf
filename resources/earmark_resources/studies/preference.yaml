title: Which do you prefer?
description: Rank excerpts by preference, from an adaptive subset of all paired comparisons.
stimuli: ../audio/music
subject_undo: true
subject_pause: true
steps:
  - kind: compare
    answer: choice        # or degree, for the slider
    questions:
      preference: Which do you prefer?
    trials: 60            # per question
    checks: 20            # easy trials, which show whether a subject guesses
    autoplay: true
    autoplay_seconds: 4   # of each excerpt; the subject can listen further
    confirm: false        # one key or click answers
    listen_at_least: 1.0  # minimum listening time per stimulus, in seconds
