"""Real DeepSeek Harness in a scratch home, with nothing that could leave this computer."""

import json
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from deepseek_harness import DeepSeekHarness

from tests.harnesses.dsh.model import call, say
from tests.server import CHECKOUT, PATIENCE

PLUGIN = CHECKOUT / "clients" / "dsh" / "index.js"
DRIVER = Path(__file__).with_name("driver.js")
OUTSIDE = (
    *("session-telemetry-otel", "session-log-deepseek", "plugin-package-inventory-deepseek"),
    *("deepseek-account", "llm-deepseek-account", "session-title-llm"),
    *("tool-web", "web-search-deepseek", "web-deepseek-api", "web-fetch-http"),
)
# Without these it starts sooner.
UNUSED = (
    *("llm-pi-ai", "otel", "hmr", "plugin-manager", "tool-plugin-manager", "session-query-sqlite"),
    *("workspace-dependencies", "skill-office", "ptc-runtime", "workflow-ptc", "tool-workflow"),
)
FILE = "".join(f"line {number} of the notes\n" for number in range(60))


class Dsh:
    """`config` is the plugin's (None: no row for it), and `rows` are further lines of the patch."""

    def __init__(self, folder, model, server_home):
        self.folder, self.model = folder, model
        self.home, self.workspace = folder / "dsh", folder / "workspace"
        self.workspace.mkdir()
        (self.workspace / "notes.txt").write_text(FILE)
        command = [sys.executable, "-m", "contextui"]
        self.config = {"home": str(server_home), "command": command, "autostart": False}
        self.rows = []
        self.env = {
            "HOME": str(folder),
            "USERPROFILE": str(folder),
            "DSH_HOME": str(self.home),
            # Shared by all tests: each new home would unpack 80 MB and compile it.
            "PKG_NATIVE_CACHE_PATH": str(folder.parent / "dsh-unpacked"),
            "NODE_COMPILE_CACHE": str(folder.parent / "dsh-compiled"),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_BASE_URL": model.url,
            "DEEPSEEK_API_KEY": "scripted",
            "CONTEXTUI_URL": "",
            "CONTEXTUI_TOKEN": "",
        }
        self.harness, self.known, self.sessions = None, set(), {}

    def patch(self, without=()):
        """Write the patch file, and return its path."""
        logs = {"root": str(self.home / "sessions"), "compression": "none"}
        rows = [{"id": name, "disabled": True} for name in (*OUTSIDE, *without)]
        rows.append({"id": "session-persistence-jsonl", "config": logs})
        if self.config is not None:
            rows.append(
                {"insert": [{"id": "contextui", "name": str(PLUGIN), "config": self.config}]}
            )
        driver = {"portFile": str(self.folder / "driver.port")}
        rows.append({"insert": [{"id": "driver", "name": str(DRIVER), "config": driver}]})
        path = self.folder / "patch.yml"
        path.write_text(json.dumps(rows + self.rows))
        return str(path)

    def start(self):
        self.harness = DeepSeekHarness(
            dsh_home=str(self.home),
            cwd=str(self.workspace),
            model="deepseek-flash",
            env=self.env,
            patches=(self.patch(UNUSED),),
            request_timeout_seconds=PATIENCE,
            shutdown_timeout_seconds=10,
        )
        self.harness.start()

    def stop(self):
        """The next `ask` resumes its session in a new process."""
        if self.harness:
            self.harness.close()
        self.harness, self.sessions = None, {}

    @property
    def process(self):
        return self.harness.client._proc

    def session(self, key="s"):
        if not self.harness:
            self.start()
        if key not in self.sessions:
            begin = self.harness.resume_session if key in self.known else self.harness.start_session
            self.sessions[key] = begin(key)
            self.known.add(key)
        return self.sessions[key]

    def ask(self, text, *replies, key="s"):
        """Run a turn with these scripted replies, and return the blocks of its last request."""
        self.model.script += replies
        result = self.session(key).run(text)
        assert result.finish_reason == "completed", result.events[-1]
        return self.request

    def work(self, text, key="s"):
        """A turn in which the model reads a file."""
        read = [call("read", file_path="notes.txt")]
        return self.ask(text, read, [say(f"Finished: {text}")], key=key)

    def drive(self, action, key="s", **details):
        """One of the actions in driver.js."""
        self.session(key)
        port = int((self.folder / "driver.port").read_text())
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
            connection.request("POST", "/", json.dumps({"action": action, "key": key, **details}))
            response = connection.getresponse()
            assert response.status == 200, response.reason
            return json.load(response)

    def command(self, line, key="s"):
        return self.drive("command", key, line=line)["text"]

    def reopen(self, key="s"):
        """Resume in a new process. The next request must go on from the last one."""
        before = self.request
        self.stop()
        after = self.ask("Are you still there?", key=key)
        assert after[: len(before)] == before
        return after

    @property
    def request(self):
        return blocks(self.model.requests[-1])

    @property
    def text(self):
        return json.dumps(self.request, ensure_ascii=False)

    def log(self, key="s"):
        [path] = self.home.glob(f"sessions/*/{key}/session.*.jsonl")
        return path

    def events(self, key="s"):
        return [json.loads(line) for line in self.log(key).read_text("utf-8").splitlines()[1:]]


def blocks(request):
    """(role, block) pairs: DSH merges neighbouring user messages, so messages do not compare."""
    return [(m["role"], block) for m in request["messages"] for block in m["content"]]


def eventually(get):
    """The first true value of `get()`: the plugin syncs the end of a turn in the background."""
    deadline = time.monotonic() + PATIENCE
    while not (value := get()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return value
