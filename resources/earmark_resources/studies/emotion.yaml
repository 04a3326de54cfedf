title: Emotion in music
description: Paired comparisons of excerpts for arousal and valence, plotted live on a map.
stimuli: ../audio/music
subject_undo: true
subject_pause: true
steps:
  - kind: compare
    answer: degree        # a slider; or choice
    questions:            # their order is counterbalanced across subjects
      arousal: Which sounds more excited, active, awake?
      valence: Which sounds more positive, glad, happy?
    ask: together         # both questions on each pair; or blocks
    trials: 40
    checks: 8             # easy trials, which show whether a subject guesses
    autoplay: true
    autoplay_seconds: 4   # of each excerpt; the subject can listen further
    listen_at_least: 1.0  # minimum listening time per stimulus, in seconds
