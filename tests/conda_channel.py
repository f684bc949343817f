"""A conda channel on loopback, for packages that the real one cannot be asked for."""

import contextlib
import functools
import hashlib
import io
import json
import platform
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


def packed(entries, compression="gz"):
    """A tar archive. `entries` maps names to content, or to a TarInfo's attributes."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=f"w:{compression}", compresslevel=1) as tar:
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, dict):
                for key, value in content.items():
                    setattr(entry, key, value)
                tar.addfile(entry)
            else:
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
    return out.getvalue()


class _Handler(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def send_head(self):
        del self.headers["If-Modified-Since"]  # it counts whole seconds, and tests publish faster
        return super().send_head()

    def log_message(self, *_):
        pass


class Channel:
    def __init__(self, folder, url):
        self.url, self._records = url, {}
        self._folder = folder / {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[platform.machine()]
        self._folder.mkdir(parents=True)

    def publish(self, name, version, entries):
        record = {"name": name, "version": version, "build": "h0_0", "build_number": 0, "depends": []}
        content = packed({"info/index.json": json.dumps(record).encode(), **entries}, "bz2")
        file = f"{name}-{version}-h0_0.tar.bz2"
        (self._folder / file).write_bytes(content)
        self._records[file] = {**record, "sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        listing = {"info": {"subdir": self._folder.name}, "packages": self._records}
        (self._folder / "repodata.json").write_text(json.dumps(listing))


@contextlib.contextmanager
def serving_channel(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Channel(folder, f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
