"""Two servers on loopback: MinIO, which is a real S3 service, and one of our own that can be made to fail."""

import contextlib
import hashlib
import http.client
import http.server
import io
import os
import re
import shutil
import socket
import ssl
import struct
import subprocess
import tarfile
import threading
import time
import urllib.parse
from pathlib import Path
from types import SimpleNamespace
from xml.sax.saxutils import escape

import pytest

ACCESS_KEY, SECRET_KEY, TOKEN = "MADEUPACCESSKEY", "made-up/secret+key-7f3a9c", "made-up-session-token-51be0d"
MINIO_REGION = "eu-north-1"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=(), sent=None):
        """With `sent`, the connection ends after that many bytes of the body."""
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(body)} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:sent])
            self.server.bytes_sent.append(len(body[:sent]))
        self.close_connection |= sent is not None

    def refuse(self, status, code, headers=()):
        """As S3 does, it quotes the request's credentials."""
        quoted = escape(str(self.headers))
        self.answer(status, f"<Error><Code>{code}</Code><Message>{quoted}</Message></Error>".encode(), headers)

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        os.close(self.connection.detach())
        self.close_connection = True

    def do_GET(self):
        server = self.server
        server.requests.append(SimpleNamespace(target=self.path, headers=self.headers, client=self.client_address))
        (server.instead or Handler.serve)(self)

    do_HEAD = do_CONNECT = do_GET

    def serve(self, cuts_body=False, ignores_range=False):
        url = urllib.parse.urlsplit(self.path)
        path = self.server.root / urllib.parse.unquote(url.path).lstrip("/")
        query = dict(urllib.parse.parse_qsl(url.query))
        if "list-type" in query:
            body, status, headers = self.listing(path, query), 200, {}
        elif path.is_dir() and self.server.has_pages_of_links and "x-amz-date" not in self.headers:
            names = [urllib.parse.quote(each.name) + "/" * each.is_dir() for each in path.iterdir()]
            page = "".join(f'<a href="{name}">a name</a>' for name in ["../", "?C=N;O=D", *names])
            body, status, headers = page.encode(), 200, {"Content-Type": "text/html"}
        elif not path.is_file():
            return self.refuse(404, "NoSuchKey")
        elif ignores_range or not (asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")):
            body, status, headers = path.read_bytes(), 200, {"ETag": etag_of(path)}
        elif (first := int(asked[1])) >= (size := path.stat().st_size):
            return self.refuse(416, "InvalidRange")
        else:
            with path.open("rb") as file:
                body = os.pread(file.fileno(), int(asked[2]) + 1 - first, first)
            status = 206
            headers = {"ETag": etag_of(path), "Content-Range": f"bytes {first}-{first + len(body) - 1}/{size}"}
        self.answer(status, body, headers, len(body) // 2 if cuts_body else None)

    def listing(self, bucket, query):
        prefix, after = query.get("prefix", ""), query.get("continuation-token") or query.get("start-after", "")
        entries = {}
        for path in (bucket / prefix.rpartition("/")[0]).rglob("*"):
            if (key := str(path.relative_to(bucket))).startswith(prefix) and path.is_file():
                inner, slash, _ = key[len(prefix) :].partition("/")
                entries[prefix + inner + slash if "delimiter" in query else key] = path
        keys = sorted(key for key in entries if key > after)
        page = keys[:1000]
        xml = f"<IsTruncated>{str(keys != page).lower()}</IsTruncated>"
        xml += f"<NextContinuationToken>{escape(page[-1])}</NextContinuationToken>" if keys != page else ""
        for key in page:
            if key.endswith("/"):
                xml += f"<CommonPrefixes><Prefix>{escape(key)}</Prefix></CommonPrefixes>"
            else:
                details = f"<Size>{entries[key].stat().st_size}</Size><ETag>{etag_of(entries[key])}</ETag>"
                xml += f"<Contents><Key>{escape(key)}</Key>{details}</Contents>"
        return f"<ListBucketResult>{xml}</ListBucketResult>".encode()


def etag_of(path):
    return f'"{hashlib.sha1(repr((path.stat().st_mtime_ns, path.stat().st_size)).encode()).hexdigest()}"'


class Server(http.server.ThreadingHTTPServer):
    """Serves `root` as a web server, and each folder in it as a bucket. `instead` may be a function of a `Handler`,
    which then answers every request."""

    request_queue_size = 1024

    def __init__(self, root, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.root, self.url = root, f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}"
        self.instead, self.has_pages_of_links, self.requests, self.bytes_sent = None, True, [], []
        self.stopping = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def requests_during(self, action):
        before = len(self.requests)
        action()
        return self.requests[before:]

    def __exit__(self, *_):
        self.stopping.set()
        self.shutdown()
        self.server_close()


class Minio:
    """Its one bucket is `bucket`."""

    def __init__(self, url):
        import botocore.session

        self.url = url
        self.client = botocore.session.Session().create_client(
            "s3", MINIO_REGION, endpoint_url=url, aws_access_key_id=ACCESS_KEY, aws_secret_access_key=SECRET_KEY
        )
        self.client.create_bucket(Bucket="bucket")

    def upload(self, folder, prefix):
        """MinIO unpacks a tar that is marked so, which is far quicker than a request for each file."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as tar:
            for path in (each for each in folder.rglob("*") if each.is_file()):
                tar.add(path, f"{prefix}/{path.relative_to(folder)}")
        self.client.put_object(
            Bucket="bucket", Key="upload", Body=packed.getvalue(), Metadata={"snowball-auto-extract": "true"}
        )
        return f"s3://bucket/{prefix}"


@contextlib.contextmanager
def running_minio(folder):
    program = shutil.which("minio", path=f"{Path(__file__).parents[2] / 'build/minio/bin'}:{os.environ['PATH']}")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("It needs minio, which micromamba can fetch.")
    address, nowhere = f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
    settings = {"ROOT_USER": ACCESS_KEY, "ROOT_PASSWORD": SECRET_KEY, "SITE_REGION": MINIO_REGION, "CI_CD": "on"}
    settings |= dict.fromkeys(["BROWSER", "UPDATE", "CALLHOME_ENABLE", "API_ODIRECT", "DRIVE_SYNC"], "off")
    # Should it still try to reach its makers, it meets a proxy that is not there.
    environment = {"HOME": str(folder), "HTTP_PROXY": nowhere, "HTTPS_PROXY": nowhere}
    environment |= {f"MINIO_{name}": value for name, value in settings.items()}
    command = [program, "server", "--quiet", "--address", address, folder / "data"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while not is_ready(address):
                assert process.poll() is None
                time.sleep(0.05)
            minio = Minio(f"http://{address}")
            with contextlib.closing(minio.client):
                yield minio
        finally:
            process.kill()


def is_ready(address):
    with contextlib.closing(http.client.HTTPConnection(address)) as connection, contextlib.suppress(OSError):
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    return False
