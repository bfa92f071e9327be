"""A headless Ardour project with Ormia on its main track."""

import base64
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import soundfile
from desktop import ISOLATED
from scenes import RATE

SCRIPTS = Path(__file__).with_name("ardour")
ENCODERS = Path("/usr/lib/vst/iem.at").resolve()
CONFIG = f"""<Ardour><Config>
<Option name="use-lxvst" value="1"/><Option name="plugin-path-lxvst" value="{ENCODERS}"/>
</Config></Ardour>"""


class Project:
    def __init__(self, home, bundle, audio, *options, spot=None):
        self.home, self.folder, self.seconds = home, home / "test", len(audio) / RATE
        shutil.copytree(SCRIPTS, home / ".config/ardour7/scripts", ignore=shutil.ignore_patterns("create*", "play*"))
        (home / ".config/ardour7/config").write_text(CONFIG)
        shutil.copytree(bundle, home / ".vst3/Ormia.vst3")
        # Ardour ignores a scan from the same second as the plugin's file, which may have just been built.
        for file in (home / ".vst3").rglob("*"):
            os.utime(file, (file.stat().st_mtime - 2,) * 2)
        self.run("/usr/lib/ardour7/ardour-vst3-scanner", "-f", home / ".vst3/Ormia.vst3")
        self.run("/usr/lib/ardour7/ardour-vst-scanner", "-f", ENCODERS / "libStereoEncoder.so")
        self.run("ardour7-lua", SCRIPTS / "create.lua", self.folder, str(audio.shape[1]), *options)
        # Ardour's command line cannot import audio, so it goes straight into the project file.
        tree = ElementTree.parse(self.folder / "test.ardour")
        for track, samples in [("main", audio), ("spot", spot)]:
            if samples is not None:
                self.place(tree, track, samples)
        for chunk in tree.iterfind(".//lxvst/chunk"):
            chunk.text = listening_on_4001(chunk.text)
        for chunk in tree.iterfind(".//vst3/chunk") if "encoder" in options else []:
            chunk.text = with_encoder_preset(chunk.text)
        tree.write(self.folder / "test.ardour")

    def run(self, *command):
        env = {"HOME": self.home, "PATH": os.environ["PATH"], "LD_LIBRARY_PATH": "/usr/lib/ardour7"}
        # With its SIMD mixer, Ardour 7.3's export overruns its own buffer now and then, with or without a plugin.
        env["ARDOUR_FPU_FLAGS"] = "0"
        done = subprocess.run([*ISOLATED, *command], env=env, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stdout[-500:] + done.stderr[-500:]
        return done.stdout

    def place(self, tree, track, audio):
        playlist = next(node for node in tree.iter("Playlist") if node.get("name").startswith(track))
        first_id = 100_000 + 100 * len(tree.find("Sources"))
        region = {"name": track, "id": str(first_id + 99), "type": "audio", "channels": str(audio.shape[1])}
        for channel, samples in enumerate(audio.T):
            name, source = f"{track}-{channel}.wav", str(first_id + channel)
            soundfile.write(self.folder / "interchange/test/audiofiles" / name, samples, RATE, "FLOAT")
            ElementTree.SubElement(tree.find("Sources"), "Source", name=name, type="audio", id=source, channel="0")
            region |= {f"source-{channel}": source, f"master-source-{channel}": source}
        ticks = len(audio) * int(tree.find("TempoMap").get("superclocks-per-second")) // RATE
        ElementTree.SubElement(playlist, "Region", region, start="a0", length=f"a{ticks}@a0")
        extent = {"id": str(first_id + 98), "name": "session", "start": "a0", "end": f"a{ticks}", "locked": "0"}
        if track == "main":
            ElementTree.SubElement(tree.find("Locations"), "Location", extent, flags="IsSessionRange")

    def play(self):
        """The times, and the probe's three outputs."""
        printed = self.run("ardour7-lua", SCRIPTS / "play.lua", self.folder, str(self.seconds - 0.1))
        rows = np.array([line.split()[1:] for line in printed.splitlines() if line.startswith("probe ")], float)
        return rows[:, 0], rows[:, 1:]

    def export(self):
        self.run("ardour7-export", "--bitdepth", "float", "--output", self.home / "export.wav", self.folder, "test")
        audio = soundfile.read(self.home / "export.wav")[0]
        return np.arange(len(audio)) / RATE, audio


def with_encoder_preset(chunk):
    """Ardour's scripts reach only automatable parameters. The state must keep its length, so a default makes room."""
    state = base64.b64decode(chunk).replace(b'"osc_delay":{"i32":0},', b" " * 15)
    return base64.b64encode(state.replace(b'"adm"', b'"iem-stereo"')).decode()


def listening_on_4001(chunk):
    """A JUCE plugin's state is a marker, a length, and XML."""
    state = base64.b64decode(chunk)
    xml = re.sub(rb'ReceiverPort="[^"]*"', b'ReceiverPort="4001"', state[8:])
    return base64.b64encode(state[:4] + (len(xml) - 1).to_bytes(4, "little") + xml).decode()
