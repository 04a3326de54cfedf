title: Your ideal compressor
description: Find your preferred ratio, attack and release on speech, by paired comparisons.
stimuli: ../audio/speech
subject_undo: true
steps:
  # - kind: audiogram     # with `panel: true`, subjects with similar hearing form the prior
  - kind: tune
    name: compressor
    processor:
      kind: compressor
      ratio: [1, 10]
      attack_ms: [1, 100]
      release_ms: [40, 4000]
    answer: degree        # or choice, rating, board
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
