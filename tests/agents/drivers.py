"""The real coding agents, each in a home of its own, with the upstream as its user's base URL."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.gateway.answers import Call
from tests.harness import Person

PACKAGES = Path(os.environ.get("TEST_AGENTS", "")) / "node_modules"
RULE = "Always indent with three spaces."


def row_of(person, text):
    return next(row for row in person.rows if text in row["text"])


def fold_read(person, name):
    at = row_of(person, f"{name}-content")["position"]
    return person.fold(at, at, f"I have read {name}.")


class Driver:
    rules, prefix, variables = "AGENTS.md", "", {}
    patiently = ()  # the options with which it waits for our tools before its first request

    def __init__(self, folder, server, upstream):
        self.server, self.upstream = server, upstream
        self.home, self.project, programs = folder / "user", folder / "项目 one", folder / "bin"
        for each in (self.home, self.project, programs):
            each.mkdir()
        (programs / self.name).symlink_to(next(PACKAGES.glob(self.program)))
        (programs / "node").symlink_to(shutil.which("node"))
        subprocess.run(["git", "init", "-q", self.project], check=True)
        self.write(self.project / self.rules, RULE)
        self.env = {"HOME": str(self.home), "PATH": f"{programs}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.env |= {"CONTEXTUI_HOME": str(server.home), "BROWSER": "true", **self.variables}
        self.turns = 0
        self.configure()

    def write(self, file, content):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))

    def run(self, *arguments, managed=True):
        command = [*self.server.command, "run"] if managed else []
        return subprocess.run(
            [*command, self.name, *arguments],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
            check=False,
        )

    def ask(self, prompt, *script, options=(), managed=True):
        """One turn. Each after the first is a resume, in a new process."""
        self.upstream.script += script
        self.ended = self.run(*self.arguments(prompt, options), managed=managed)
        self.turns += 1
        assert self.ended.returncode == 0, (self.ended.stdout, self.ended.stderr)
        assert not self.upstream.script
        return self.upstream.last

    def import_logs(self):
        command = [*self.server.command, "import", "--yes", "--json"]
        done = subprocess.run(command, env=self.env, capture_output=True, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def file(self, name, lines=60):
        """A call that reads a new file, each line of which has its name."""
        path = self.project / f"{name}.txt"
        self.write(
            path, "".join(f"{name}-content {n} {'lorem ipsum ' * 6}\n" for n in range(lines))
        )
        return self.read(str(path))

    def tool(self, name, **arguments):
        return Call(self.prefix + name, arguments)

    @property
    def sessions(self):
        return self.server.api("GET", "/sessions")["items"]

    @property
    def person(self):
        [key] = [session["id"] for session in self.sessions if not session["parent"]]
        return Person(self.server.api, key)

    @property
    def warnings(self):
        return "".join(file.read_text() for file in self.server.home.glob("gateway.log"))


class Claude(Driver):
    name, program = "claude", "@anthropic-ai/claude-code-linux-*/claude"
    rules, prefix, other_model = "CLAUDE.md", "mcp__contextui__", ("--model", "claude-sonnet-4-6")
    variables = {"ANTHROPIC_API_KEY": "dummy-key", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def configure(self, **settings):
        env = {"ANTHROPIC_BASE_URL": self.upstream.url}
        self.write(self.home / ".claude/settings.json", {"env": env, **settings})

    def arguments(self, prompt, options):
        return ["-p", prompt, *["--continue"] * bool(self.turns), *options]

    def read(self, path):
        return Call("Read", {"file_path": path})

    def delegate(self, task):
        asked = {"description": "Help", "prompt": task, "subagent_type": "general-purpose"}
        return [Call("Agent", asked | {"run_in_background": False})]


class OlderClaude(Claude):
    """It does not say what a request is for, and answers a second read with a pointer."""

    program = "claude-code-older/claude"


class Codex(Driver):
    name, program, prefix = "codex", ".bin/codex", "mcp__contextui__"
    variables, other_model = {"CODEX_API_KEY": "dummy-key"}, ("--model", "gpt-6-sol")
    patiently = ("-c", "mcp_servers.contextui.required=true")

    def configure(self, more=""):
        config = f'openai_base_url = "{self.upstream.url}/v1"\n{more}\n[analytics]\nenabled = false'
        self.write(
            self.home / ".codex/config.toml", f'sandbox_mode = "danger-full-access"\n{config}'
        )

    def arguments(self, prompt, options):
        return ["exec", *options, *["resume", "--last"] * bool(self.turns), prompt]

    def read(self, path):
        command = json.dumps({"cmd": f"cat '{path}'"})
        return Call("exec", f"text((await tools.exec_command({command})).output)")

    def tool(self, name, **arguments):
        return Call("exec", f"text(await tools.{self.prefix}{name}({json.dumps(arguments)}))")

    def delegate(self, task):
        return [Call("spawn_agent", {"task_name": "help", "message": task}, "collaboration")]

    def wait(self):
        return Call("sleep", {"duration_ms": 1000}, "clock")


class OpenCode(Driver):
    name, program, prefix = "opencode", "opencode-linux-*64/bin/opencode", "contextui_"
    other_model = ("--model", "anthropic/claude-haiku-4-5")
    variables = {"ANTHROPIC_API_KEY": "dummy-key", "OPENAI_API_KEY": "dummy-key"}
    variables |= dict.fromkeys(
        ("OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE"), "1"
    )
    variables |= {"npm_config_offline": "true"}

    def configure(self):
        options = {"options": {"baseURL": f"{self.upstream.url}/v1"}}
        config = {"$schema": "", "model": "anthropic/claude-sonnet-4-6", "share": "disabled"}
        config["provider"] = {"anthropic": options, "openai": options}
        self.write(self.home / ".config/opencode/opencode.json", config)

    def arguments(self, prompt, options):
        return ["run", *["--continue"] * bool(self.turns), *options, *prompt.split()]

    def read(self, path):
        return Call("read", {"filePath": path})

    def delegate(self, task):
        return [Call("task", {"description": "Help", "prompt": task, "subagent_type": "general"})]


class Pi(Driver):
    name, program, other_model = "pi", ".bin/pi", ("--model", "anthropic/claude-haiku-4-5")
    variables = {"ANTHROPIC_API_KEY": "dummy-key", "OPENAI_API_KEY": "dummy-key", "PI_OFFLINE": "1"}

    def configure(self):
        url, folder = self.upstream.url, self.home / ".pi/agent"
        local = {"api": "openai-completions", "apiKey": "dummy-key", "models": [{"id": "small"}]}
        providers = {"anthropic": {"baseUrl": url}, "openai": {"baseUrl": f"{url}/v1"}}
        providers["local"] = providers["openai"] | local
        self.write(folder / "models.json", {"providers": providers})
        chosen = {"defaultProvider": "anthropic", "defaultModel": "claude-sonnet-4-6"}
        self.write(folder / "settings.json", chosen | {"enableInstallTelemetry": False})

    def arguments(self, prompt, options):
        return [*["--continue"] * bool(self.turns), *options, "-p", prompt]

    def read(self, path):
        return Call("read", {"path": path})


class Gemini(Driver):
    """The gateway does not speak its protocol, so it runs only unmanaged."""

    name, program, rules = "gemini", ".bin/gemini", "GEMINI.md"
    variables = {"GEMINI_API_KEY": "dummy-key", "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def configure(self):
        self.env["GOOGLE_GEMINI_BASE_URL"] = self.upstream.url
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        settings |= {"privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False}}
        self.write(self.home / ".gemini/settings.json", settings)

    def arguments(self, prompt, options):
        return ["-m", "gemini-2.5-flash", "-p", prompt, *["--resume", "latest"] * bool(self.turns)]

    def read(self, path):
        return {"functionCall": {"name": "read_file", "args": {"file_path": path}}}
