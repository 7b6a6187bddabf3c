"""Where credentials come from, how they sign, and that they are never shown."""

import datetime
import multiprocessing
import operator
import pickle
import re
import sys
import time
import traceback

import numpy as np
import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from faults import ARRAYS, loader_of, make_source
from fsspec.implementations.http import HTTPFileSystem
from making import folder_of, red, reds, run_program, run_python
from servers import ACCESS_KEY, SECRET_KEY, TOKEN

import dlfeed

FEW = ARRAYS[:24]
PROCESS = """
import datetime, json, pathlib, sys
calls = pathlib.Path(__file__).with_name("calls")
calls.write_text(calls.read_text() + "x" if calls.exists() else "x")
zone = datetime.timezone(datetime.timedelta(hours=-5))
end = datetime.datetime.now(zone) + datetime.timedelta(seconds=int(sys.argv[1]))
keys = {"AccessKeyId": f"PROCESS{len(calls.read_text())}", "SecretAccessKey": "secret", "SessionToken": "token"}
print(json.dumps({"Version": 1, "Expiration": end.isoformat(), **keys}))
"""


@pytest.fixture(params=["ours", "botocore's"])
def either_chain(request):
    if request.param == "ours":
        request.getfixturevalue("without_botocore")


@pytest.fixture
def aws_files(server, tmp_path, monkeypatch):
    def write(config="", credentials=""):
        for variable, text in [("AWS_CONFIG_FILE", config), ("AWS_SHARED_CREDENTIALS_FILE", credentials)]:
            (tmp_path / variable).write_text(text)
            monkeypatch.setenv(variable, str(tmp_path / variable))

    (tmp_path / "process.py").write_text(PROCESS)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    folder_of(server.bucket, {"a.png": red(1)})
    return write


def signer_of(request):
    """The access key and the region."""
    return re.search(r"Credential=(\w+)/\d+/([\w-]+)/", request.headers["Authorization"]).groups()


@pytest.mark.parametrize("token", [None, TOKEN])
def test_signatures_equal_botocores(server, monkeypatch, token):
    names = ["a b", "a+b", "100%", "a#b", "café", "a~b=c&d", "a*'(b)"]
    folder_of(server.bucket / "my +photos é", {f"{name}/{name}.png": red(1) for name in names})
    make_source(server.bucket, "image.npy", FEW)
    monkeypatch.setenv("AWS_SESSION_TOKEN", token or "")
    options = {"region": "eu-west-3"}
    assert len(reds(dlfeed.open("s3://bucket/my +photos é", storage_options=options))) == len(names)
    assert len(dlfeed.open("s3://bucket/image.npy", storage_options=options)) == len(FEW)

    assert len(server.requests) > 2 * len(names)
    for sent in server.requests:
        request = AWSRequest("GET", server.url + sent.target, {k: v for k, v in sent.headers.items() if k == "Range"})
        moment = datetime.datetime.strptime(sent.headers["x-amz-date"], "%Y%m%dT%H%M%SZ")
        monkeypatch.setattr("botocore.auth.get_current_datetime", lambda moment=moment: moment)
        S3SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY, token), "s3", "eu-west-3").add_auth(request)
        assert sent.headers["Authorization"] == request.headers["Authorization"]
        assert sent.headers["x-amz-security-token"] == token


@pytest.mark.usefixtures("either_chain")
def test_options_come_before_variables_and_those_before_files(server, aws_files, monkeypatch):
    def signer(**options):
        dlfeed.open("s3://bucket", storage_options=options)
        return signer_of(server.requests[-1])

    monkeypatch.delenv("AWS_ENDPOINT_URL")
    # Were the endpoint not found, only this proxy would be asked for AWS.
    monkeypatch.setenv("https_proxy", server.url)
    aws_files(
        f"[default]\nregion = r-default\nendpoint_url = {server.url}\ns3 =\n  multipart_threshold = 1GB\n"
        "[profile work]\n# a comment\nregion=r-work\nservices = mine\n"
        f"[services mine]\ns3 =\n  endpoint_url = {server.url}/\nsqs =\n  endpoint_url = http://127.0.0.1:1\n",
        "[default]\naws_access_key_id = DEFAULT\naws_secret_access_key = a\n"
        f"[work]\naws_access_key_id = WORK\naws_secret_access_key = b\naws_session_token = {'t=' * 900}\n",
    )
    assert signer() == ("DEFAULT", "r-default")
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert signer() == ("WORK", "r-work")
    assert server.requests[-1].headers["x-amz-security-token"] == "t=" * 900
    for name, value in {"ACCESS_KEY_ID": "VARIABLE", "SECRET_ACCESS_KEY": "c", "DEFAULT_REGION": "r-variable"}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    assert signer() == ("VARIABLE", "r-variable")
    assert signer(profile="default", region="r-option") == ("DEFAULT", "r-option")
    dlfeed.open("s3://bucket", storage_options={"anon": True})
    assert "Authorization" not in server.requests[-1].headers


@pytest.mark.usefixtures("either_chain")
def test_with_no_credentials_the_error_names_anon(server, aws_files):
    with pytest.raises(PermissionError, match=r"no AWS credentials.*anon"):
        dlfeed.open("s3://bucket")
    assert server.requests == []


@pytest.mark.usefixtures("either_chain")
def test_credentials_are_renewed_before_they_expire(server, aws_files, tmp_path):
    aws_files(f"[default]\ncredential_process = {sys.executable} -S {tmp_path / 'process.py'} 2\n")
    dataset = dlfeed.open("s3://bucket")
    first = signer_of(server.requests[-1])
    time.sleep(1.1)
    assert reds(dataset) == [1]
    assert signer_of(server.requests[-1]) != first


@pytest.mark.usefixtures("either_chain")
def test_credentials_that_last_are_fetched_once_and_again_when_the_server_rejects_them(server, aws_files, tmp_path):
    aws_files(f"[default]\ncredential_process = {sys.executable} -S {tmp_path / 'process.py'} 3600\n")
    dataset = dlfeed.open("s3://bucket")
    assert reds(dataset) == [1]
    assert {signer_of(each)[0] for each in server.requests} == {"PROCESS1"}
    server.instead = lambda each: each.refuse(400, "ExpiredToken") if signer_of(each)[0] == "PROCESS1" else each.serve()
    with dlfeed.Loader(dataset) as loader:
        assert len(list(loader)) == 1
    assert signer_of(server.requests[-1])[0] == "PROCESS2"


@pytest.mark.usefixtures("without_botocore")
def test_a_role_is_refused_with_a_way_out_and_its_source_keys_are_not_used(server, aws_files):
    aws_files("[default]\nrole_arn = arn:a\n", "[default]\naws_access_key_id = A\naws_secret_access_key = b\n")
    with pytest.raises(PermissionError, match=r"needs botocore.*credential_process"):
        dlfeed.open("s3://bucket")


def needs_header(handler):
    return handler.serve() if handler.headers["X-Key"] == TOKEN else handler.answer(401)


def test_a_pickle_keeps_headers_for_this_process_and_its_children_alone(server, tmp_path):
    make_source(server.bucket, "image.npy", FEW)
    server.instead = needs_header
    dataset = dlfeed.open(f"{server.url}/bucket/image.npy", storage_options={"headers": {"X-Key": TOKEN}})
    (tmp_path / "pickle").write_bytes(pickle.dumps(dataset))
    assert np.array_equal(pickle.loads((tmp_path / "pickle").read_bytes())[3]["image"], FEW[3])
    child = multiprocessing.get_context("spawn").Process(target=operator.getitem, args=(dataset, 20))
    child.start()
    child.join()
    assert child.exitcode == 0
    code = """
        import pickle, sys, dlfeed
        try:
            pickle.load(open(sys.argv[1], "rb"))
        except dlfeed.Error as error:
            print(error)
    """
    assert "which a pickle leaves out" in run_python(code, tmp_path / "pickle")


SECRETS = [ACCESS_KEY, SECRET_KEY, TOKEN, "made-up-password", "made-up-query"]
FAILURES = [
    lambda handler: handler.refuse(403, "SignatureDoesNotMatch"),
    lambda handler: handler.refuse(400, handler.headers["x-amz-security-token"] or "Bad"),
    lambda handler: handler.refuse(404, "NoSuchKey"),
    lambda handler: handler.refuse(500, "InternalError"),
    lambda handler: handler.answer(302, headers={"Location": f"ftp://127.0.0.1{handler.path}"}),
    lambda handler: handler.serve(ignores_range=True),
    lambda handler: handler.reset(),
]


@pytest.mark.parametrize("store", ["s3", "http", "fsspec"])
def test_no_secret_is_in_any_error_log_trace_state_pickle_or_cache_file(server, tmp_path, monkeypatch, capfd, store):
    def note_failure(action):
        with pytest.raises(dlfeed.Error) as raised:
            action()
        seen.append("".join(traceback.format_exception(raised.value.with_traceback(None))) + repr(raised.value.args))

    def open_it(**more):
        return dlfeed.open(url, **options, **more)

    make_source(server.bucket, "own.h5")
    monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)
    monkeypatch.setenv("DLFEED_RETRY_SECONDS", "0")
    with_secrets = server.url.replace("://", "://me:made-up-password@") + "/bucket/own.h5?key=made-up-query"
    url, options, flags = {
        "s3": ("s3://bucket/own.h5", {}, []),
        "http": (
            with_secrets,
            {"storage_options": {"headers": {"X": TOKEN}}},
            ["--storage-options", f"headers.X={TOKEN}"],
        ),
        "fsspec": (f"{server.url}/bucket/own.h5", {"filesystem": HTTPFileSystem(params={"key": TOKEN})}, None),
    }[store]
    out, seen = tmp_path / "out", []
    dataset = open_it(cache_dir=out / "cache")
    with loader_of(dataset, trace=out / "trace.json") as loader:
        list(loader)
        seen += [repr(each) for each in (dataset, loader, loader.stats(), loader.state_dict(), pickle.dumps(dataset))]
    assert any(TOKEN in f"{each.target} {each.headers}" for each in server.requests)
    if flags is not None:
        seen.append(repr(run_program("dl-convert", "--index", url, "--index-dir", out, *flags).stdout))
        seen.append(
            run_program("dl-inspect", url, *flags).stdout + run_program("dl-inspect", url, "--json", *flags).stdout
        )
        tuning = ["--seconds", 0.1, "--workers", 1, "--size", 8, "--report", out / "report.html"]
        seen.append(run_program("dl-tune", url, *tuning, *flags).stdout)

    uncached = open_it()
    for server.instead in FAILURES:
        note_failure(open_it)
        note_failure(lambda: list(loader_of(uncached.subset([150]), 1)))
        if flags is not None:
            seen.append(run_program("dl-convert", url, out / "copy.lmdb", *flags, status=1).stderr)
    files = [repr(path) + path.read_text("latin-1") for path in out.rglob("*") if path.is_file()]
    assert sum(map(len, files)) > (server.bucket / "own.h5").stat().st_size / 2
    everything = "\n".join([*seen, *files, *capfd.readouterr()])
    assert [secret for secret in SECRETS if secret in everything] == []


@pytest.mark.usefixtures("either_chain")
@pytest.mark.parametrize("script", ['echo \'{"SecretAccessKey": "%s"\'', "echo %s; exit 1"])
def test_a_credential_process_that_fails_is_not_quoted(aws_files, tmp_path, script):
    (tmp_path / "fail.sh").write_text(script % SECRET_KEY)
    aws_files(f"[default]\ncredential_process = sh {tmp_path / 'fail.sh'}\n")
    with pytest.raises(PermissionError, match=r"credential") as raised:
        dlfeed.open("s3://bucket")
    assert SECRET_KEY not in "".join(traceback.format_exception(raised.value))
