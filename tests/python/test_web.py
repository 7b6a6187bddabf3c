"""Web servers, TLS, proxies and redirects."""

import base64
import subprocess
import urllib.parse

import numpy as np
import pytest
from faults import ARRAYS, KINDS, check, loader_of, make_source
from making import convert, folder_of, red, reds
from servers import Server

import dlfeed

FEW = ARRAYS[:24]


@pytest.mark.parametrize("has_pages_of_links", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_every_format_gives_the_right_batches(server, kind, has_pages_of_links):
    path = make_source(server.bucket, kind, FEW)
    server.has_pages_of_links = has_pages_of_links
    if kind == "folder" and not has_pages_of_links:
        convert("--index", path)
    with loader_of(dlfeed.open(f"{server.url}/bucket/{kind}")) as loader:
        assert check(loader, FEW) == len(FEW)


def test_names_are_escaped_and_a_url_may_be_typed_with_escapes_or_without(server):
    names = sorted(["a b", "a+b", "100%", "%41", "a#b", "a?b", "a&b", "café"])
    folder_of(server.bucket / "my photos", {f"{name}/{name}.png": red(level) for level, name in enumerate(names)})
    for typed in ("my photos", "my%20photos/"):
        dataset = dlfeed.open(f"{server.url}/bucket/{typed}")
        assert (dataset.classes, reds(dataset)) == (names, list(range(len(names))))


def test_a_glob_needs_a_page_of_links_and_braces_do_not(server):
    for number in range(3):
        (server.bucket / str(number)).mkdir()
        np.save(server.bucket / str(number) / "x.npy", [number])
    assert dlfeed.open(f"{server.url}/bucket/*/x.npy").column("x").tolist() == [0, 1, 2]
    server.has_pages_of_links = False
    assert dlfeed.open(f"{server.url}/bucket/{{0..2}}/x.npy").column("x").tolist() == [0, 1, 2]
    with pytest.raises(dlfeed.IoError, match=r"no page of links.*brace range"):
        dlfeed.open(f"{server.url}/bucket/*/x.npy")


def test_whole_files_may_come_with_no_length(server):
    def chunked(handler):
        if not handler.path.endswith(".png"):
            return handler.serve()
        head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        handler.wfile.write(head + b"%x\r\n%b\r\n0\r\n\r\n" % (len(red(9)), red(9)))

    folder_of(server.bucket, {"a.png": b""})
    server.instead = chunked
    assert reds(dlfeed.open(f"{server.url}/bucket")) == [9]


def test_connections_are_kept_alive(server):
    make_source(server.bucket, "image.npy")
    with loader_of(dlfeed.open(f"{server.url}/bucket/image.npy"), 1, io_depth=4) as loader:
        check(loader)
    assert len({request.client for request in server.requests}) < len(server.requests) / 10


def test_headers_passwords_and_queries_go_to_the_sources_host_alone(server, tmp_path):
    make_source(server.bucket, "own.lmdb", FEW)
    with Server(tmp_path) as mirror:
        server.instead = lambda handler: handler.answer(
            302, headers={"Location": mirror.url + handler.path.split("?")[0]}
        )
        url = server.url.replace("://", "://me:a%20word@") + "/bucket/own.lmdb?key=a%2Fb"
        with loader_of(dlfeed.open(url, storage_options={"headers": {"X-Key": "private"}})) as loader:
            assert check(loader, FEW) == len(FEW)
        over_http = list(server.requests)
        assert len(dlfeed.open("s3://bucket/own.lmdb/data.mdb")) == len(FEW)
    basic = "Basic " + base64.b64encode(b"me:a word").decode()
    assert "AWS4" in server.requests[-1].headers["Authorization"]
    sent = {(each.headers["X-Key"], each.headers["Authorization"], each.target.split("?")[1]) for each in over_http}
    assert sent == {("private", basic, "key=a%2Fb")}
    assert len(mirror.requests) > len(over_http)
    harmless = {"Host", "User-Agent", "Accept", "Accept-Encoding", "Range"}
    assert {name for each in mirror.requests for name in each.headers} == harmless


def test_a_redirect_on_the_same_host_keeps_the_headers(server):
    def moved(handler):
        if handler.path.startswith("/old/"):
            return handler.answer(301, headers={"Location": handler.path.replace("/old/", "/bucket/")})
        return handler.serve() if handler.headers["X-Key"] == "private" else handler.answer(401)

    make_source(server.bucket, "image.npy", FEW)
    server.instead = moved
    assert len(dlfeed.open(f"{server.url}/old/image.npy", storage_options={"headers": {"X-Key": "private"}})) == 24
    with pytest.raises(PermissionError, match=r"denies access \(401\).*headers"):
        dlfeed.open(f"{server.url}/old/image.npy")


@pytest.mark.parametrize(("target", "message"), [("/again", "do not end"), ("file:///etc/passwd", "not followed")])
def test_redirects_that_lead_nowhere_are_errors(server, target, message):
    server.instead = lambda handler: handler.answer(307, headers={"Location": target})
    with pytest.raises(dlfeed.IoError, match=message):
        dlfeed.open(f"{server.url}/a.tar")


def test_tls_is_verified_and_never_left(server, tmp_path, monkeypatch):
    make_source(server.bucket, "image.npy", FEW)
    pem = tmp_path / "both.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout - -out -"
    pem.write_bytes(subprocess.run(command.split(), capture_output=True, check=True).stdout)
    with Server(tmp_path, pem) as secure:
        for url, variable in [("s3://bucket", "AWS_CA_BUNDLE"), (f"{secure.url}/bucket", "SSL_CERT_FILE")]:
            with pytest.raises(dlfeed.IoError, match=r"certificate of 127\.0\.0\.1:\d+ cannot be verified"):
                dlfeed.open(f"{url}/image.npy", storage_options={"endpoint_url": secure.url})
            with monkeypatch.context() as patch:
                patch.setenv(variable, str(pem))
                dataset = dlfeed.open(f"{url}/image.npy", storage_options={"endpoint_url": secure.url})
            assert np.array_equal(dataset[3]["image"], FEW[3])
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        secure.instead = lambda handler: handler.answer(302, headers={"Location": server.url + handler.path})
        with pytest.raises(dlfeed.IoError, match="from https to http, which is not followed"):
            dlfeed.open(f"{secure.url}/bucket/image.npy")
    assert server.requests == []


def test_the_proxy_variables_are_followed(server, tmp_path, monkeypatch):
    make_source(server.bucket, "image.npy", FEW)
    with Server(tmp_path) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert len(dlfeed.open("s3://bucket/image.npy")) == len(FEW)
        assert {urllib.parse.urlsplit(each.target).port for each in proxy.requests} == {server.server_port}
        assert server.requests == []
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        assert proxy.requests_during(lambda: dlfeed.open("s3://bucket/image.npy")) == []


@pytest.mark.parametrize(
    ("bucket", "region", "host"),
    [
        ("photos", None, "photos.s3.us-east-1.amazonaws.com"),
        ("my.photos", "eu-west-1", "s3.eu-west-1.amazonaws.com"),
        ("photos", "cn-north-1", "photos.s3.cn-north-1.amazonaws.com.cn"),
    ],
)
def test_with_no_endpoint_it_asks_for_the_host_of_aws(server, monkeypatch, bucket, region, host):
    """Only the proxy is contacted, and it refuses."""
    monkeypatch.setenv("https_proxy", server.url)
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    server.instead = lambda handler: handler.answer(403)
    with pytest.raises(PermissionError, match="the proxy answered 403"):
        dlfeed.open(f"s3://{bucket}/a.tar", storage_options={"region": region})
    assert {each.target for each in server.requests} == {f"{host}:443"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"storage_options": {"key": "a"}}, "not 'key'"),
        ({"storage_options": {"anon": "yes"}}, "True or False"),
        ({"storage_options": {"endpoint_url": "localhost:9000"}}, "must start with http"),
        ({"storage_options": {"headers": {"A": "b"}}}, "is for http"),
        ({"storage_options": {"profile": "nobody"}}, "no AWS profile 'nobody'"),
        ({"storage_options": ["anon"]}, "must be a dict"),
        ({"filesystem": "s3"}, "fsspec file system"),
        ({"cache_dir": "s3://bucket/cache"}, "local path"),
    ],
)
def test_wrong_options_are_refused_before_any_request(server, options, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        dlfeed.open("s3://bucket/a.tar", **options)
    assert server.requests == []
