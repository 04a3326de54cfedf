"""A session inhibits the screen saver, here a simulated one on a private D-Bus."""

import shutil
import subprocess

import pytest

from tests.faults.harness import WorkerHarness

jeepney = pytest.importorskip("jeepney")
blocking = pytest.importorskip("jeepney.io.blocking")
COOKIE = 42


@pytest.fixture
def screen_saver(tmp_path_factory, monkeypatch):
    """A connection that owns the screen saver's name."""
    if not shutil.which("dbus-daemon"):
        pytest.skip("the private bus needs dbus-daemon")
    directory = tmp_path_factory.mktemp("bus")
    (directory / "bus.conf").write_text(
        f"<busconfig><listen>unix:dir={directory}</listen><policy context='default'>"
        "<allow own='*'/><allow send_destination='*'/><allow receive_sender='*'/>"
        "</policy></busconfig>"
    )
    command = ["dbus-daemon", f"--config-file={directory}/bus.conf", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as bus:
        try:
            monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.stdout.readline().strip())
            with blocking.open_dbus_connection() as connection:
                request = jeepney.message_bus.RequestName("org.freedesktop.ScreenSaver")
                connection.send_and_get_reply(request)
                yield connection
        finally:
            bus.kill()


def receive_call(connection):
    while (message := connection.receive(timeout=20)).header.message_type.name != "method_call":
        pass
    return message.header.fields[jeepney.HeaderFields.member], message


def test_screen_saver_is_inhibited_until_the_session_closes(
    screen_saver, validated_study, sessions_directory, mute_player
):
    harness = WorkerHarness(
        validated_study, sessions_directory, "S01"
    )  # the first page does not wait for the reply
    method, message = receive_call(screen_saver)
    assert method == "Inhibit"
    screen_saver.send(jeepney.new_method_return(message, "u", (COOKIE,)))
    harness.close_worker()
    method, message = receive_call(screen_saver)
    screen_saver.send(jeepney.new_method_return(message))
    assert (method, message.body) == ("UnInhibit", (COOKIE,))
