title: Your ideal equaliser
description: Compare settings to find your preferred equalisation, then validate it blind and export it.
stimuli:
  - ../audio/music/empire1.ogg
  - ../audio/music/intrigue.ogg
  - ../audio/music/upbeat.ogg
subject_undo: true
steps:
  - kind: tune
    name: equaliser
    processor:
      kind: equaliser
      bands: [100, 300, 1000, 3000, 10000]  # Hz
      q: 0.8
      gain_db: {low: -12, high: 12, step: 3}  # omit the step for a continuous range
    weighting: bs1770     # or a: the weighting for loudness matching
    answer: degree        # a slider between two settings; or choice, line, rating, board
    practice: 2
    trials: 20
    autoplay: true
    autoplay_seconds: 4   # of each setting; the subject can listen further
    confirm: false        # one click answers
  - kind: tournament      # a blind validation of the recommended setting
    against: [unprocessed]  # also: random, or another search by its name
    rounds: 8
    autoplay: true
    autoplay_seconds: 4
    confirm: false
