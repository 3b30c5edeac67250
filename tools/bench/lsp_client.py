"""A client of `whowins lsp`, which notes when each message comes."""

import json
import os
import queue
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import TIMEOUT_SECONDS, Command, Failed

Json = dict[str, Any]


class Client:
    def __init__(self, whowins: Path, root: Path, options: Command) -> None:
        self.root = root
        self.started = time.perf_counter()
        self.process = subprocess.Popen([whowins, "lsp", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.messages: queue.Queue[tuple[float, Json]] = queue.Queue()
        self.last_id = 0
        self.open_files: set[str] = set()
        threading.Thread(target=self.listen, daemon=True).start()
        self.ask("initialize", {"processId": None, "rootUri": root.as_uri(), "capabilities": {}})
        self.send({"method": "initialized", "params": {}})

    def listen(self) -> None:
        output = self.process.stdout
        assert output
        while header := output.readline():
            body = output.read(len("\r\n") + int(header.split()[-1]))
            self.messages.put((time.perf_counter(), json.loads(body)))

    def send(self, message: Json) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def wait_for(self, is_it: Callable[[Json], bool]) -> tuple[float, Json]:
        """Returns when the message came, and the message. Those before it are dropped."""
        while True:
            try:
                came, message = self.messages.get(timeout=TIMEOUT_SECONDS)
            except queue.Empty:
                raise Failed("the server does not answer") from None
            if is_it(message):
                return came, message

    def ask(self, method: str, parameters: Json) -> tuple[float, Any]:
        """Returns when the result came, and the result."""
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": parameters})
        came, response = self.wait_for(lambda message: message.get("id") == self.last_id)
        if "error" in response:
            raise Failed(response["error"]["message"])
        return came, response["result"]

    def document(self, file: str) -> Json:
        """Names a file to the server, and opens it first."""
        document = {"uri": (self.root / file).as_uri()}
        if file not in self.open_files:
            self.open_files.add(file)
            item = {**document, "languageId": "yaml", "version": 1, "text": (self.root / file).read_text()}
            self.send({"method": "textDocument/didOpen", "params": {"textDocument": item}})
        return document

    def type(self, file: str, text: str) -> float:
        """Gives a buffer another text, and returns when that was."""
        change = {"textDocument": {**self.document(file), "version": 2}, "contentChanges": [{"text": text}]}
        typed = time.perf_counter()
        self.send({"method": "textDocument/didChange", "params": change})
        return typed

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.wait()
