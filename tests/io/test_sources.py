import bz2
import functools
import gzip
import hashlib
import http.server
import io
import lzma
import os
import sys
import threading
import urllib.parse
import zipfile

import numpy as np
import pooch
import pytest

import w2v_jax as w2v
from w2v_jax.data import sources
from w2v_jax.data.corpus import read
from w2v_jax.errors import UserError
from w2v_jax.io import text as decoding

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = "the café is open\nthe end\n"
DATA = TEXT.encode()
COMPRESS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": zstd.compress,
}


def holds(source, text=TEXT, **options):
    expected = read(line.split() for line in text.splitlines())
    return read(source, **options).fingerprint == expected.fingerprint


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


class Handler(http.server.SimpleHTTPRequestHandler):
    """A query is a header to send, as in ?Location=/a.gz."""

    def send_response(self, code, message=None):
        name, _, value = urllib.parse.unquote(self.path.partition("?")[2]).partition("=")
        super().send_response(302 if name == "Location" else code, message)
        if name:
            self.send_header(name, value)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{httpd.server_port}"
        httpd.shutdown()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", " \n\n\t\n\ufeff "),
        TEXT.replace(" ", "\t\u00a0\u2009"),
        TEXT.rstrip(),
    ],
)
def test_ways_of_saving_change_nothing(tmp_path, text):
    assert holds(write(tmp_path / "a.txt", text.encode()))


@pytest.mark.parametrize("suffix", COMPRESS)
def test_compressed(tmp_path, suffix):
    data = COMPRESS[suffix](DATA[:8]) + COMPRESS[suffix](DATA[8:])  # two streams, cut inside é
    assert holds(write(tmp_path / f"a.{suffix.upper()}", data))
    for damaged in (data[:-6], DATA):
        with pytest.raises(UserError, match=rf"cannot read .*b\.{suffix}"):
            read(write(tmp_path / f"b.{suffix}", damaged))


def test_the_bytes_tell_the_compression(tmp_path):
    assert holds(write(tmp_path / "a.txt", gzip.compress(DATA)))
    for use in (read, w2v.load):
        with pytest.raises(UserError, match=r"is a plain file.*take \.gz off"):
            use(write(tmp_path / "a.gz", DATA))


def test_zstd_with_a_long_window(tmp_path):
    stream = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    data = stream.compress(DATA) + stream.flush()
    with pytest.raises(zstd.ZstdError, match="too much memory"):
        zstd.decompress(data)
    assert holds(write(tmp_path / "a.zst", data))


def test_zip(tmp_path):
    members = {"d/b.gz": gzip.compress(b"b"), "d/": "", "d/a": "a", "__MACOSX/d/a": "\0"}
    assert holds(write(tmp_path / "a.zip", zipped(members)), "a\nb")
    with pytest.raises(UserError, match=r"a\.zip/photo\.png is not utf-8 text"):
        read(write(tmp_path / "a.zip", zipped({"photo.png": b"\x89PNG"})))
    with pytest.raises(UserError, match="cannot read"):
        read(write(tmp_path / "a.zip", zipped(members)[:-30]))


def test_folders_globs_and_lists(tmp_path):
    c, a, b = (write(tmp_path / name, name[-5].encode()) for name in ("c.txt", "a.txt", "b/b.txt"))
    write(tmp_path / ".DS_Store", b"\0")
    write(tmp_path / ".git" / "HEAD", b"ref")
    assert holds(tmp_path, "a\nb\nc")
    assert holds(f"{tmp_path}/**", "a\nb\nc")
    assert holds(f"{tmp_path}/*.txt", "a\nc")
    assert holds(tmp_path.as_uri(), "a\nb\nc")
    assert holds(f"{tmp_path.as_uri()}/*.txt", "a\nc")
    assert holds([c, a, b], "c\na\nb")
    assert holds({c, a, b}, "a\nb\nc")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert holds(tmp_path, "a\nb\nc")


def test_a_name_that_looks_like_a_glob(tmp_path):
    assert holds(str(write(tmp_path / "book [1].txt", DATA)))


def test_pipe():
    output, input_ = os.pipe()
    os.write(input_, DATA)
    os.close(input_)
    assert holds(f"/dev/fd/{output}")
    os.close(output)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings(tmp_path, encoding):
    path = write(tmp_path / "old.txt", TEXT.encode(encoding))
    with pytest.raises(UserError, match=r"old\.txt is not utf-8 text.*--encoding"):
        read(path)
    assert holds(path, encoding=encoding)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_stray_byte_is_located(tmp_path, monkeypatch, end):
    monkeypatch.setattr(decoding, "READ_SIZE", 7)
    path = write(tmp_path / "a.txt", f"thé café{end}".encode() * 16 + b"a\xffb")
    with pytest.raises(UserError, match=r"line 17 has the byte 0xff; .*--encoding=utf-8:replace"):
        read(path)
    assert holds(path, "thé café\n" * 16 + "a\ufffdb", encoding="utf-8:replace")


def test_bad_input(tmp_path):
    for source, encoding, message in [
        (tmp_path / "missing.txt", "utf-8", "no text file at .*missing.txt"),
        (f"{tmp_path}/*.md", "utf-8", "no text file"),
        ("the text itself " * 50, "utf-8", "no text file at the text itself"),
        ("~no-such-user/a.txt", "utf-8", "no text file"),
        ("", "utf-8", "no corpus was named"),
        ("nonsense://corpus", "utf-8", "cannot open"),
        (write(tmp_path / "blank.txt", b" \n\n"), "utf-8", "blank.txt is empty"),
        (write(tmp_path / "a.bin", b"\xff\0\1"), "latin-1", "a.bin is not latin-1 text"),
        (write(tmp_path / "a.txt", DATA), "utf-9", "not an encoding"),
    ]:
        with pytest.raises(UserError, match=message):
            read(source, encoding=encoding)


def test_url(tmp_path, server):
    write(tmp_path / "a.txt.gz", gzip.compress(DATA))
    assert holds(f"{server}/a.txt.gz?download=1")
    with pytest.raises(UserError, match=r"cannot download .*404"):
        read(f"{server}/missing.txt")


def test_downloads_as_servers_give_them(tmp_path, server):
    write(tmp_path / "a.txt.gz", gzip.compress(DATA))
    write(tmp_path / "get", table := b"id,text\n1,a b\n")
    write(tmp_path / "a.csv.gz", gzip.compress(table))
    write(tmp_path / "login", b"<!doctype html>\n<title>Sign in</title>")
    assert holds(f"{server}/a.txt.gz?Content-Encoding=gzip")
    assert holds(f"{server}/get?Location=/a.txt.gz")
    assert holds(f"{server}/get?Location=/a.csv.gz", "a b")
    assert holds(f"{server}/get?Content-Disposition=attachment; filename=a.csv", "a b")
    for name in ("get", "a.txt.gz", "a.csv.gz"):
        with pytest.raises(UserError, match="sign-in page"):
            read(f"{server}/{name}?Location=/login")


def test_text8_is_checked_and_kept(tmp_path, server, monkeypatch):
    archive = zipped({"text8": DATA})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setattr(sources, "TEXT8_URL", f"{server}/served.zip")
    monkeypatch.setattr(sources, "TEXT8_SHA256", hashlib.sha256(archive).hexdigest())
    with pytest.raises(UserError, match="cannot download"):
        read("text8")
    served = write(tmp_path / "served.zip", zipped({"text8": "something else"}))
    with pytest.raises(UserError, match="checksum"):
        read("text8")
    served.write_bytes(archive)
    assert holds("text8")
    served.unlink()
    assert holds("text8")
    write(tmp_path / "text8", b"my own")
    assert holds("text8", "my own")


def test_demo():
    lines = lzma.decompress(sources.DEMO.read_bytes()).decode().splitlines()
    corpus = read("demo")
    assert (corpus.lines, corpus.tokens) == (len(lines), sum(len(line.split()) for line in lines))


def test_the_demo_corpus_knows_its_years():
    early, late = read("demo:-1900"), read("demo:1901-2026")
    assert early.tokens + late.tokens == read("demo").tokens
    assert "soviet" in late.words.to_pylist() and "soviet" not in early.words.to_pylist()
    for year, opening in [
        (1863, "fellow citizens of the senate and house of representatives another year of health"),
        (1946, "to the congress of the united states a quarter century ago"),
    ]:
        corpus = read(f"demo:{year}")
        start = corpus.words.take(np.extract(corpus.ids >= 0, corpus.ids)[:20]).to_pylist()
        assert " ".join(start).startswith(opening)
    for years in ("1700", "1900-1800", "1933", "early"):
        with pytest.raises(UserError, match="from 1790 to 2026"):
            read(f"demo:{years}")
