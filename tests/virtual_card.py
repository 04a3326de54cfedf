"""A private sound server whose output is recorded, so that tests play without hardware.

    with VirtualCard() as card:           # this process and its children now see the card
        player = Player(find_device(card.device), rate=48000, channels=2)
        ...
        recording = card.read_recording()

Its outputs are the sink "booth" and the ALSA alias "default". With `alsa_pcm`, "booth" is an ALSA
PCM instead, which plays through PortAudio. A recording starts with silence of varying
length. On a busy machine, open players with `latency=SAFE_LATENCY` where samples are compared.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from earmark.sound.player import devices

SAFE_LATENCY = 0.25
# In ALSA's order, so that PulseAudio remixes nothing.
POSITIONS = "front-left front-right rear-left rear-right front-center lfe side-left side-right"
SERVER_OPTIONS = """-n --daemonize=no --use-pid-file=no --exit-idle-time=-1 --realtime=no
    --high-priority=no --disable-shm"""
RECORDER_OPTIONS = "--raw --format=float32le --device=card.monitor --latency-msec=20"
# As on a desktop, the server outranks other processes; otherwise parallel tests cause underruns.
# Without the privilege, `nice` only warns.
LAUNCHER = "nice -n -16 setpriv --pdeathsig KILL"

SERVER_PROGRAMS = {
    "pulseaudio": ("pulseaudio",),
    "pipewire": ("pipewire", "wireplumber", "pipewire-pulse"),
}
# Only the linking policy: no hardware monitors and no D-Bus.
WIREPLUMBER_CONFIG = """
context.spa-libs = { audio.convert.* = audioconvert/libspa-audioconvert }
context.modules = [
    { name = libpipewire-module-protocol-native }
    { name = libpipewire-module-client-node }
    { name = libpipewire-module-adapter }
    { name = libpipewire-module-metadata }
    { name = libpipewire-module-session-manager }
]
wireplumber.components = [
    { name = libwireplumber-module-lua-scripting, type = module }
    { name = libwireplumber-module-metadata, type = module }
    { name = libwireplumber-module-default-nodes, type = module }
    { name = policy.lua, type = config/lua }
]
"""


def find_missing_programs(server="pulseaudio"):
    names = (*SERVER_PROGRAMS[server], "pactl", "parec", "setpriv")
    return [name for name in names if not shutil.which(name)]


def wait_until(condition, seconds=20.0):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out after {seconds} s waiting for: {condition}")
        time.sleep(0.005)
    return result


class VirtualCard:
    device = "booth"

    def __init__(
        self, rate=48000, channels=2, *, server="pulseaudio", channel_map=None, alsa_pcm=False
    ):
        if channels not in (1, 2, 4, 6, 8):
            raise ValueError(f"channels must be 1, 2, 4, 6 or 8, got {channels}")
        self.rate, self.channels = rate, channels
        self._channel_map = "mono" if channels == 1 else ",".join(POSITIONS.split()[:channels])
        self._channel_map = channel_map or self._channel_map
        self._server, self._alsa_pcm = server, alsa_pcm
        self._processes = []

    def __enter__(self):
        if missing := find_missing_programs(self._server):
            import pytest

            pytest.skip(f"the virtual sound card needs {', '.join(missing)}")
        self._directory = directory = Path(tempfile.mkdtemp(prefix="card-"))
        self.tape = directory / "recording"
        (directory / "client.conf").write_text("autospawn = no\nenable-shm = no\n")
        (directory / "alsa.conf").write_text(
            "pcm.default { type pulse }\nctl.default { type pulse }\n"
            + self._alsa_pcm * f"pcm.{self.device} {{ type pulse device card }}\n"
        )
        self._environment = {
            "PULSE_SERVER": f"unix:{directory}/pulse/native",
            "PULSE_CLIENTCONFIG": str(directory / "client.conf"),
            "PULSE_COOKIE": str(directory / "cookie"),
            "ALSA_CONFIG_PATH": str(directory / "alsa.conf"),
        }
        self._saved_environment = {name: os.environ.get(name) for name in self._environment}
        os.environ.update(self._environment)
        devices._discover_devices.cache_clear()
        try:
            self.plug_in()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception_info):
        self.kill()
        for name, value in self._saved_environment.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        shutil.rmtree(self._directory)

    @property
    def env(self):
        """The environment variables for a child process that uses the card."""
        return {**os.environ, **self._environment}

    def plug_in(self):
        """Start the server, or restart it after `kill`. The recording is appended to."""
        socket = self._directory / "pulse" / "native"
        socket.unlink(missing_ok=True)
        env = self.server_env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self._directory),
            "XDG_RUNTIME_DIR": str(self._directory),
            "ALSA_CONFIG_PATH": self._environment["ALSA_CONFIG_PATH"],
            "PULSE_CONFIG": os.devnull,
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
        }
        if self._server == "pipewire":
            self._start_pipewire(env)
        else:
            protocol = f"module-native-protocol-unix socket='{socket}' auth-anonymous=1"
            self._start_process(["pulseaudio", *SERVER_OPTIONS.split()], "-L", protocol, env=env)
        wait_until(lambda: socket.exists() and self.run_pactl("info"))
        self.add_sink("card", "card" if self._alsa_pcm else self.device)
        # Otherwise PulseAudio moves the recorder whenever the default sink changes.
        self.run_pactl("set-default-source", "card.monitor")
        with self.tape.open("ab") as tape:
            tape.truncate(self.frames() * 4 * self.channels)
            self._start_process(
                ["parec", *RECORDER_OPTIONS.split()],
                f"--rate={self.rate}",
                f"--channels={self.channels}",
                f"--channel-map={self._channel_map}",
                env=self.env,
                stdout=tape,
            )
        self._wait_for_recording(0.01)

    def add_sink(self, name, description):
        """Add a sink in the card's format, and return the index of its module."""
        module_index = self.run_pactl(
            "load-module",
            "module-null-sink",
            f"sink_name={name} sink_properties=device.description={description}",
            f"format=float32le rate={self.rate} channel_map={self._channel_map} norewinds=1",
        )
        wait_until(lambda: f"\t{name}\t" in self.run_pactl("list", "short", "sinks"))
        return module_index.strip()

    def run_pactl(self, *arguments):
        command = ["pactl", *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    def kill(self):
        """Unplug the card."""
        while self._processes:
            process = self._processes.pop()
            process.kill()
            process.wait()

    def freeze(self):
        """Make the card hang, as a crashed driver does."""
        self._processes[0].send_signal(signal.SIGSTOP)
        self._is_frozen = True

    def thaw(self):
        self._processes[0].send_signal(signal.SIGCONT)
        self._is_frozen = False

    def frames(self):
        """Return the recorded frame count, for use as `since` in `read_recording`."""
        return self.tape.stat().st_size // (4 * self.channels)

    def read_recording(self, since=0, wait=SAFE_LATENCY + 0.1):
        """Return (frames, channels) float32, once `wait` more seconds have been recorded."""
        if self._processes and not self._is_frozen:
            self._wait_for_recording(wait)
        sample_count = (self.frames() - since) * self.channels
        samples = np.fromfile(self.tape, "<f4", sample_count, offset=4 * since * self.channels)
        return samples.reshape(-1, self.channels)

    def _wait_for_recording(self, seconds):
        target_frame_count = self.frames() + seconds * self.rate
        wait_until(lambda: self.frames() >= target_frame_count)

    def _start_process(self, command, *arguments, env, stdout=subprocess.DEVNULL):
        self._is_frozen = False
        self._processes.append(
            subprocess.Popen(
                [*LAUNCHER.split(), *command, *arguments],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        )

    def _start_pipewire(self, env):
        config = self._directory / "wireplumber.conf"
        config.write_text(WIREPLUMBER_CONFIG)
        self._start_process(["pipewire"], env=env)
        wait_until((self._directory / "pipewire-0").exists)
        self._start_process(["wireplumber", "--config-file", config], env=env)
        self._start_process(["pipewire-pulse"], env=env)


def trim_silence(recording):
    """Return a recording without the digital silence at its ends."""
    nonzero_indices = np.flatnonzero(recording.any(axis=1))
    return (
        recording[nonzero_indices[0] : nonzero_indices[-1] + 1]
        if len(nonzero_indices)
        else recording[:0]
    )
