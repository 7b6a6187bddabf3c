"""The soak's S3 store, in which one request in ten fails or is slow. It has a process of its own, so that its threads
and its memory do not count."""

import contextlib
import random
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

from servers import Handler, Server

FAULTS = [
    lambda request: request.refuse(500, "InternalError"),
    lambda request: request.refuse(503, "SlowDown"),
    Handler.reset,
    lambda request: request.serve(cuts_body=True),
    lambda request: (time.sleep(0.05), request.serve()),
]


@contextlib.contextmanager
def faulty_store(root):
    """Gives the `storage_options` with which each folder in `root` is a bucket."""
    command = [sys.executable, __file__, root]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield {"endpoint_url": process.stdout.readline().strip(), "anon": True, "region": "us-east-1"}
        finally:
            process.kill()


def serve(root):
    with Server(root) as server:
        server.has_pages_of_links, server.requests, server.bytes_sent = False, deque(maxlen=1), deque(maxlen=1)
        server.instead = lambda request: (random.choice(FAULTS) if random.random() < 0.1 else Handler.serve)(request)
        print(server.url, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
