"""As much of the Hub's HTTP interface as the real clients need, on loopback, with faults."""

import base64
import hashlib
import json
import re
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "hf_stand_in_secret"
HANG_UP = "hang up"
NO_ANSWER = "do the work, and then hang up"
REPO = r"((?:datasets|spaces)/[\w-]+/[\w-]+)"


@dataclass
class Repository:
    private: bool = False
    commits: dict = field(default_factory=dict)  # each a dict of path to bytes
    refs: dict = field(default_factory=dict)

    def commit(self, files):
        self.refs["main"] = hashlib.sha1(f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[self.refs["main"]] = files

    @property
    def files(self):
        return self.commits[self.refs["main"]]


class Refusal(Exception):
    pass


class Hub(ThreadingHTTPServer):
    """`fault(method, path)` may return a status, a status with headers, HANG_UP or NO_ANSWER.

    Xet's chunks are accepted and never unpacked, so a test that uses Xet fills `blobs` itself.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.fault = {}, {}, lambda method, path: None


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        path, self.query, length = (
            unquote(url.path),
            parse_qs(url.query),
            self.headers["Content-Length"],
        )
        fault = self.server.fault(self.command, path)
        if fault == HANG_UP:
            self.rfile.read(int(length or 0) // 2)
            return
        self.body, self.extra, self.status = self.read_body(length), {}, 200
        if fault == NO_ANSWER:
            self.route(path)
            return
        try:
            if fault:
                status, self.extra = fault if isinstance(fault, tuple) else (fault, {})
                raise Refusal(status, "Fault")
            content = self.route(path)
        except Refusal as refusal:
            self.status, self.extra["X-Error-Code"] = refusal.args
            content = {"error": f"refused a request with {self.headers['Authorization']}"}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(self.status)
        for name, value in (self.extra | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def read_body(self, length):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(length or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        return body

    do_GET = do_HEAD = do_POST = do_PUT = respond

    def log_message(self, *arguments):
        pass

    def route(self, path):
        for pattern, handle in {
            "/api/repos/create": self.create,
            "/api/validate-yaml": dict,
            f"/api/{REPO}(?:/revision/(.+))?": self.info,
            f"/api/{REPO}/refs": self.refs,
            f"/api/{REPO}/tag/(.+)": self.tag,
            f"/api/{REPO}/tree/([^/]+)/?(.*)": self.tree,
            f"/api/{REPO}/paths-info/(.+)": self.paths_info,
            f"/api/{REPO}/preupload/main": self.preupload,
            f"/api/{REPO}/commit/main": self.commit,
            f"/{REPO}.git/info/lfs/objects/batch": self.batch,
            "/lfs/(.+)": self.store,
            f"/api/{REPO}/xet-write-token/main": self.xet_token,
            "/cas/v1/xorbs/.+": lambda: {"was_inserted": True},
            "/cas(?:/v1)?/shards": lambda: {"result": 1},
            f"/{REPO}/resolve/([^/]+)/(.+)": self.resolve,
        }.items():
            if found := re.fullmatch(pattern, path):
                return handle(*found.groups())
        raise Refusal(404, "NoSuchRoute")

    def at(self, name, revision=None):
        repo = self.server.repos.get(name)
        if repo is None:
            raise Refusal(404, "RepoNotFound")
        sha = repo.refs.get(revision or "main", revision)
        if sha not in repo.commits:
            raise Refusal(404, "RevisionNotFound")
        self.extra["X-Repo-Commit"] = sha
        return repo, sha, repo.commits[sha]

    def authorize(self):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            raise Refusal(403, "Forbidden")

    def create(self):
        self.authorize()
        asked = json.loads(self.body)
        name = f"{asked['type']}s/{asked['organization']}/{asked['name']}"
        self.server.repos[name] = Repository(
            asked.get("visibility") == "private" or bool(asked.get("private"))
        )
        self.server.repos[name].commit({".gitattributes": b""})
        return {"url": f"{self.server.url}/{name}"}

    def info(self, name, revision):
        repo, sha, files = self.at(name, revision)
        siblings = [{"rfilename": path} for path in files]
        return {
            "id": name.partition("/")[2],
            "sha": sha,
            "private": repo.private,
            "siblings": siblings,
        }

    def refs(self, name):
        refs = self.at(name)[0].refs.items()
        tags = [{"name": n, "ref": n, "targetCommit": sha} for n, sha in refs if n != "main"]
        return {"branches": [], "converts": [], "tags": tags}

    def tag(self, name, revision):
        repo, sha, _ = self.at(name, revision)
        repo.refs[json.loads(self.body)["tag"]] = sha
        return {}

    def entries(self, name, revision):
        files = self.at(name, revision)[2]
        folders = {path[: slash.start()] for path in files for slash in re.finditer("/", path)}
        return [{"type": "directory", "path": path, "oid": "0"} for path in sorted(folders)] + [
            {"type": "file", "path": path, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
            for path, data in files.items()
        ]

    def tree(self, name, revision, folder):
        rest = ".+" if self.query.get("recursive", [""])[0].lower() == "true" else "[^/]+"
        pattern = re.escape(f"{folder}/" if folder else "") + rest
        found = [one for one in self.entries(name, revision) if re.fullmatch(pattern, one["path"])]
        if folder and not found:
            raise Refusal(404, "EntryNotFound")
        return found

    def paths_info(self, name, revision):
        wanted = parse_qs(self.body.decode())["paths"]
        return [one for one in self.entries(name, revision) if one["path"] in wanted]

    def preupload(self, name):
        self.authorize()
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.startswith("data/") else "regular" for path in paths}
        return {
            "files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]
        }

    def batch(self, name):
        objects = json.loads(self.body)["objects"]
        for one in (one for one in objects if one["oid"] not in self.server.blobs):
            one["actions"] = {"upload": {"href": f"{self.server.url}/lfs/{one['oid']}"}}
        return {"objects": objects}

    def store(self, oid):
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise Refusal(400, "WrongContent")
        self.server.blobs[oid] = self.body
        return {}

    def xet_token(self, name):
        self.authorize()
        place, expiry = f"{self.server.url}/cas", int(time.time()) + 3600
        return {"casUrl": place, "accessToken": "for xet", "exp": expiry}

    def commit(self, name):
        self.authorize()
        repo, sha, files = self.at(name)
        files = dict(files)
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "header" and value.get("parentCommit", sha) != sha:
                raise Refusal(412, "PreconditionFailed")
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.server.blobs[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        repo.commit(files)
        sha = repo.refs["main"]
        return {"commitOid": sha, "commitUrl": f"{self.server.url}/{name}/commit/{sha}"}

    def resolve(self, name, revision, path):
        data = self.at(name, revision)[2].get(path)
        if data is None:
            raise Refusal(404, "EntryNotFound")
        self.extra["ETag"] = f'"{hashlib.sha256(data).hexdigest()}"'
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"] or ""):
            self.status = 206
            return data[int(span[1]) : int(span[2] or len(data)) + 1]
        return data
