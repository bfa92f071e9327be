"""A virtual desktop with a dummy sound card, worked by mouse and keyboard."""

import os
import re
import subprocess
import time
from contextlib import ExitStack, contextmanager

# IEM's plugins listen on every interface, so a host gets a network of its own.
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


@contextmanager
def desktop(home):
    """Its programs see `home` as the user's folder. The last screen is left there as screen.png."""
    with ExitStack() as programs:
        desk = Desktop(home, programs)
        server = desk.start("Xvfb", "-displayfd", "1", "-screen", "0", "1320x900x24", stdout=subprocess.PIPE)
        desk.env["DISPLAY"] = ":" + server.stdout.readline().decode().strip()
        (home / "jwmrc").write_text("<JWM><FocusModel>click</FocusModel></JWM>")
        desk.start("jwm", "-f", home / "jwmrc")
        desk.start("jackd", "--no-realtime", "-d", "dummy", "-r", "48000", "-p", "512")
        desk.run("jack_wait", "--wait", "--timeout", "20")
        try:
            yield desk
        finally:
            desk.run("import", "-window", "root", home / "screen.png")


class Desktop:
    def __init__(self, home, programs):
        self.home, self.programs = home, programs
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "JACK_DEFAULT_SERVER": "ormia-test"}
        self.env |= {"JACK_NO_AUDIO_RESERVATION": "1", "JACK_NO_START_SERVER": "1"}

    def start(self, *command, stdout=subprocess.DEVNULL, cwd=None):
        process = subprocess.Popen(command, env=self.env, cwd=cwd, stdout=stdout, stderr=subprocess.DEVNULL)
        self.programs.enter_context(process)
        self.programs.callback(process.terminate)
        return process

    def run(self, *command):
        return subprocess.run([*map(str, command)], env=self.env, capture_output=True, text=True, check=False).stdout

    def find(self, title):
        return self.run("xdotool", "search", "--onlyvisible", "--name", title).split()

    def wait(self, is_done, what, seconds=40):
        deadline = time.monotonic() + seconds
        while not is_done():
            assert time.monotonic() < deadline, f"timed out waiting for {what}; see {self.home / 'screen.png'}"
            time.sleep(0.3)
        time.sleep(1.5)

    def window(self, title, seconds=40):
        self.wait(lambda: self.find(title), title, seconds)
        return Window(self, self.find(title)[-1])

    def press(self, *keys):
        for key in keys:
            self.run("xdotool", "key", key)
            time.sleep(0.6)

    def type(self, text):
        self.run("xdotool", "type", "--delay", "60", text)
        time.sleep(0.8)

    def enter(self, text):
        self.type(text)
        self.press("Return")


class Window:
    """Places count from its top left corner."""

    def __init__(self, desk, number):
        self.desk, self.number = desk, number

    def geometry(self):
        found = re.findall(
            r"(?:Absolute upper-left .|Width|Height): +(-?\d+)", self.desk.run("xwininfo", "-id", self.number)
        )
        return [int(value) for value in found]

    def size(self):
        return tuple(self.geometry()[2:])

    def point(self, x, y):
        left, top, *_ = self.geometry()
        self.desk.run("xdotool", "mousemove", left + x, top + y)
        time.sleep(0.3)

    def click(self, x, y, button=1, times=1):
        self.point(x, y)
        self.desk.run("xdotool", "click", "--repeat", times, "--delay", 80, button)
        time.sleep(0.8)

    def drag(self, x, y, right, down):
        self.point(x, y)
        self.desk.run("xdotool", "mousedown", 1)
        for _ in range(10):
            self.desk.run("xdotool", "sleep", 0.15, "mousemove_relative", "--", right // 10, down // 10)
        self.desk.run("xdotool", "sleep", 0.5, "mouseup", 1, "sleep", 1)

    def close(self):
        self.click(self.size()[0] - 13, -12)
