from earmark.session.trial import PlaybackOptions


def present_slider(driver, **playback):
    options = PlaybackOptions(has_variants=True, loop=True, keep_position=True, **playback)
    driver.present_page("adjust", 9, playback=options, options={"start": 3})


def test_moving_the_slider_changes_the_clip_and_keeps_the_position(driver):
    present_slider(driver)
    driver.listen_to("1", 2.0)
    tag = driver.player.status().tag
    assert driver.player.clip is driver.clips[3]
    driver.press_keys("Right", "Right")
    assert driver.player.clip is driver.clips[5]
    assert (driver.player.status().tag, driver.player.status().position) == (tag, 2.0)
    driver.press_keys("Return")
    assert driver.responses == [5]


def test_unmoved_slider_is_not_accepted(driver):
    present_slider(driver)
    driver.listen_to("1")
    driver.press_keys("Return")
    assert driver.responses == []


def test_moving_the_slider_switches_from_the_reference(driver):
    present_slider(driver, reference=True)
    driver.listen_to("R")
    assert driver.player.clip is driver.clips[-1]
    driver.press_keys("Left")
    assert driver.player.clip is driver.clips[2]
    assert driver.view.slider.maximum() == 7
