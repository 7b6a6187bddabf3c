"""Checks that TLS trusts the certificates in Red Hat's place, and no others. It runs as root, in a root of its own."""

import http.server
import io
import re
import shutil
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np

BUNDLE = Path("/etc/pki/tls/certs/ca-bundle.crt")


class OneFile(http.server.BaseHTTPRequestHandler):
    np.save(file := io.BytesIO(), np.arange(5))
    content = file.getvalue()

    def do_GET(self):
        first, last = map(int, re.findall(r"\d+", self.headers["Range"] or "0-9999"))
        body = self.content[first : last + 1] if self.path == "/a.npy" else b""
        self.send_response_only(206 if body else 404)
        self.send_header("Content-Range", f"bytes {first}-{first + len(body) - 1}/{len(self.content)}")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


def length_of(url):
    """In a new process, because the certificates are looked for once."""
    code = f"import dlfeed; print(len(dlfeed.open({url!r})))"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env={})


def main():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), OneFile)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate.pem", "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"https://127.0.0.1:{server.server_port}/a.npy"

    refused = length_of(url)
    assert "cannot be verified" in refused.stderr, refused
    BUNDLE.parent.mkdir(parents=True)
    shutil.copyfile("certificate.pem", BUNDLE)
    trusted = length_of(url)
    assert trusted.stdout == "5\n", trusted
    print("TLS finds the system's certificates")


if __name__ == "__main__":
    main()
