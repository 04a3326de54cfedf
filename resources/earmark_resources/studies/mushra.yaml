title: MUSHRA
description: Intermediate impairments, rated from 0 to 100 with a hidden reference and two anchors.
stimuli: audio/{programme}/{condition}
steps:
  - kind: mushra
    reference: reference           # the condition against which the others are judged
    anchors: [anchor35, anchor70]  # low anchor (3.5 kHz) and mid anchor (7 kHz)
    training: true                 # excluded from the results
    training_pages: all            # every signal is heard in training; or one
    sorting: true                  # the subject can sort the sliders by rating
    listen_at_least: 1.0           # minimum listening time per signal, in seconds
