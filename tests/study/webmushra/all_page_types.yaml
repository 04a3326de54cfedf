testname: Codec check
testId: codec_check
bufferSize: 1024
showButtonPreviousPage: true
language: de
remoteService: service/write.php

pages:
  - type: generic
    id: welcome
    name: [1] Welcome
    content: <h2>Before we start</h2><p>Note: wear <b>headphones</b>. 2*3 is <a href="https://example.org">six</a>.</p>
      <ul><li>Step one: listen<li>Rate</ul><img src="configs/logo.png"><script>steal()</script>
      <img src="../secret.png" alt="a plan"><audio controls><source src='configs/sound/a.wav'></audio>
  - type: volume
    id: volume
    content: Set the level!   # a comment
    stimulus: configs/sound/ref.wav
    defaultVolume: 0.5
  - type: Consent
    mustConsent: true
    content: May we keep your answers?
  -
    - random
    - type: mushra
      id: castanets
      content: Task: rate each one.
      enableLooping: true
      showWaveform: true
      switchBack: true
      createAnchor35: true
      reference: configs/sound/ref.wav
      stimuli:
        aac: configs/sound/a.wav
        untouched: configs/sound/ref.wav
    - type: mushra
      id: speech
      content: Task: rate each one.
      enableLooping: true
      showWaveform: true
      switchBack: true
      createAnchor35: true
      reference: /configs/sound/ref.wav
      stimuli:
        aac: configs/sound/b%20c.wav
        untouched: configs/sound/ref.wav
  -
    - random
    -
      - type: generic
        name: Small impairments
      - type: bs1116
        id: small
        reference: configs/sound/ref.wav
        stimuli: {aac: configs/sound/a.wav}
    -
      - type: generic
        name: Pairs
      - type: paired_comparison
        id: pairs
        unforced: I don't know
        showConditionNames: true
        reference: configs/sound/ref.wav
        stimuli:
          reference: configs/sound/a.wav
  - type: likert_multi_stimulus
    id: liking
    mustRate: true
    mustPlayback: ended
    stimuli:
      one: configs/sound/a.wav
      two: configs/sound/b c.wav
    response:
      - {value: 5, label: Good}
      - {value: 1, label: Bad}
  - type: likert_single_stimulus
    id: two_scales
    stimuli:
      one: configs/sound/a.wav
    response:
      - [{value: dull, label: Dull, img: star.png}, {value: bright, label: Bright}]
      - [{value: heard, label: I heard it}]
  - type: spatial
    id: room
  - type: finish
    name: Thanks
    popupContent: Goodbye
    showResults: true
    questionnaire:
      - {type: number, name: age, label: Age, min: 18, max: 20}
      - type: likert
        name: hand
        label: Which hand?
        response:
          - {value: l, label: Left}
          - {value: r, label: Right}
      - {type: long_text, name: remarks, label: Remarks, optional: true}
