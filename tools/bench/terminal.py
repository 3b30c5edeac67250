"""A program in a pseudo-terminal, with just enough of an emulator to read its screen. Linux only."""

import codecs
import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from measure import Command, Failed

COLUMNS, ROWS = 120, 32
PATIENCE_SECONDS = 30
FRAME_GAP_SECONDS = 0.002
TOKEN = re.compile(r"\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\].*?(?:\x07|\x1b\\)|\x1b[^\[\]]|([^\x1b]+)", re.DOTALL)
REPLIES = {"c": b"\x1b[?62c", "n": b"\x1b[1;1R"}


class Terminal:
    def __init__(self, command: Command) -> None:
        self.cells = [[" "] * COLUMNS for _ in range(ROWS)]
        self.row = self.column = 0
        self.unparsed = ""
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        self.started = self.last_output = time.perf_counter()
        # setsid makes the terminal the program's own, and becomes the program.
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=slave, stdout=slave, stderr=slave, env=environment
        )
        os.close(slave)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    @property
    def text(self) -> str:
        return "\n".join("".join(row) for row in self.cells)

    def await_text(self, pattern: str, since: float) -> float:
        """The seconds from `since` to the output that made the screen match."""
        while not re.search(pattern, self.text):
            if time.perf_counter() > since + PATIENCE_SECONDS or not self.read(PATIENCE_SECONDS):
                raise Failed(f"the screen never showed {pattern}:\n{self.text}")
        return self.last_output - since

    def press(self, keys: str) -> float:
        """The seconds from a key press to the last byte of the next frame."""
        pressed = time.perf_counter()
        os.write(self.master, keys.encode())
        if not self.read(PATIENCE_SECONDS):
            raise Failed(f"{keys!r} drew nothing:\n{self.text}")
        self.settle(FRAME_GAP_SECONDS)
        return self.last_output - pressed

    def settle(self, quiet_seconds: float) -> None:
        """Reads until there has been no output for so long."""
        deadline = time.perf_counter() + PATIENCE_SECONDS
        while self.read(quiet_seconds):
            if time.perf_counter() > deadline:
                raise Failed("the screen never came to rest")

    def drain(self, seconds: float) -> None:
        """Reads for so long."""
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            self.read(left)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def memory_bytes(self, field: str) -> int:
        """`VmRSS` is the present size, `VmHWM` the peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024

    def read(self, timeout: float) -> bool:
        if not select.select([self.master], [], [], timeout)[0]:
            return False
        try:
            chunk = os.read(self.master, 1 << 16)
        except OSError:
            raise Failed(f"the explorer ended: {self.text.strip()}") from None
        self.last_output = time.perf_counter()
        output, position = self.unparsed + self.decoder.decode(chunk), 0
        while token := TOKEN.match(output, position):
            self.obey(*token.groups(""))
            position = token.end()
        self.unparsed = output[position:]
        return True

    def obey(self, parameters: str, action: str, text: str) -> None:
        if action == "H":
            row, _, column = parameters.partition(";")
            self.row, self.column = int(row or 1) - 1, int(column or 1) - 1
        elif action == "J":
            self.cells = [[" "] * COLUMNS for _ in range(ROWS)]
        elif action in REPLIES:
            os.write(self.master, REPLIES[action])
        shown = text[: max(0, COLUMNS - self.column)]
        self.cells[self.row][self.column : self.column + len(shown)] = shown
        self.column += len(shown)
