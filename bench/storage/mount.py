"""A real network mount of a local folder: sshfs, over TCP on loopback, with a delay added to each request."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from bench.shared.layout import PROGRAMS

SERVER = shutil.which("sftp-server", path="/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh") or "sftp-server"


def is_our_own(port: int) -> bool:
    """The server asks for no password, so other users of the machine must not reach it."""
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return any(each[1] == f"0100007F:{port:04X}" and int(each[7]) == os.getuid() for each in sockets)


class Mount:
    """Read-only, and new, so that the kernel has cached nothing of it. This process must not open files in it: they
    would keep it from starting a server."""

    def __init__(self, folder: Path, delay_ms: float, megabytes_a_second: float = 0, is_wide: bool = True) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="dlfeed-mount-"))
        self._relay = [str(PROGRAMS / "delay-requests"), str(delay_ms), str(megabytes_a_second)]
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._is_up = threading.Event()
        self._is_up.set()
        self._links: list[tuple[subprocess.Popen[bytes], subprocess.Popen[bytes]]] = []
        threading.Thread(target=self._accept, daemon=True).start()
        options = f"directport={self._listener.getsockname()[1]},ro,reconnect,max_read=65536"
        environment = os.environ | ({"LD_PRELOAD": str(PROGRAMS / "libwide-sshfs.so")} if is_wide else {})
        command = ["sshfs", "-f", "-o", options, f"127.0.0.1:{folder}", str(self.path)]
        with tempfile.TemporaryFile() as log:
            self._client = subprocess.Popen(command, stderr=log, env=environment)
            while not self.path.is_mount():
                if self._client.poll() is not None:
                    self.close()
                    log.seek(0)
                    raise OSError(f"sshfs cannot mount: {log.read().decode().strip()}")
                time.sleep(0.01)

    def bytes_sent(self) -> int:
        """By the server, since the last disconnection."""
        return sum(int(Path(f"/proc/{server.pid}/io").read_text().split()[3]) for _, server in self._links)

    def disconnect(self) -> None:
        """Breaks the connection, and refuses new ones."""
        self._is_up.clear()
        for process in [process for link in self._links for process in link]:
            process.kill()
            process.wait()
        self._links.clear()

    def hang(self) -> None:
        for relay, _ in self._links:
            relay.send_signal(signal.SIGSTOP)

    def restore(self) -> None:
        for relay, _ in self._links:
            relay.send_signal(signal.SIGCONT)
        self._is_up.set()

    def close(self) -> None:
        self.disconnect()
        subprocess.run(["fusermount3", "-uzq", str(self.path)], check=False)
        self._client.kill()
        self._client.wait()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.path.rmdir()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):  # The listener is closed.
            while True:
                connection, (_, port) = self._listener.accept()
                with connection:
                    if self._is_up.is_set() and is_our_own(port):
                        self._serve(connection)

    def _serve(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        relay = subprocess.Popen(self._relay, stdin=connection.fileno(), stdout=subprocess.PIPE)
        assert relay.stdout
        with relay.stdout:
            self._links.append(
                (relay, subprocess.Popen([SERVER, "-R"], stdin=relay.stdout, stdout=connection.fileno()))
            )
