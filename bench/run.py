"""Times agentdiff beside its yardsticks, and prints Markdown tables. See docs/performance.md."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import inputs

HERE = Path(__file__).resolve().parent
Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        duration = f"{self.seconds:.2f} s" if self.seconds >= 0.9995 else f"{self.seconds * 1000:.3g} ms"
        return f"{duration}, {self.megabytes:.0f} MB"


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch, self.home = options, scratch, scratch / "home"
        self.program = Path(options.program).resolve()
        registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
        self.variables = {name: value for name, value in os.environ.items() if name.startswith("SSL_CERT")}
        self.variables |= {"HOME": str(self.home), "PATH": str(scratch / "bin"), "AGENTDIFF_ROOT": str(scratch)}
        self.variables |= {"npm_config_registry": registry, "AGENTDIFF_NOTES": "off"}
        self.home.mkdir()
        (scratch / "bin").mkdir()

    def output(self, *command: str | Path) -> str:
        return subprocess.check_output(
            command, env=self.variables, cwd=self.scratch, text=True, stderr=subprocess.DEVNULL
        )

    def once(self, command: Command) -> Cost:
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        child = subprocess.Popen(command, env=self.variables, cwd=self.scratch, stdin=quiet, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, status
        assert status == 0, command
        return Cost(seconds, usage.ru_maxrss / 1000)

    def time(self, command: Command, runs: int = 9, before: Callable[[], object] = lambda: None) -> Cost:
        """The median, after one run that fills the page cache."""
        costs = [(before(), self.once(command))[1] for _ in range(runs + 1)][1:]
        return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))

    def ours(self, *arguments: str | Path, runs: int = 9, before: Callable[[], object] = lambda: None) -> Cost:
        return self.time([self.program, *arguments], runs, before)

    def release(self, version: str) -> Path:
        path = self.home / f".cache/agentdiff/releases/{version}-linux-x64/package/claude"
        if not path.exists():
            self.output(self.program, "explain", version)
        return path

    def scan(self, version: str) -> Cost:
        return self.time([sys.executable, self.options.baseline, self.release(version)], runs=5)

    def headless_run(self, release: Path) -> float:
        command = ["/usr/bin/unshare", "-Urn", sys.executable, str(HERE / "headless_run.py"), str(release)]
        return statistics.median(float(self.output(*command)) for _ in range(7))

    def forget(self, kind: str) -> Callable[[], None]:
        return lambda: shutil.rmtree(self.home / ".cache/agentdiff" / kind, ignore_errors=True)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def faster(job: str, ours: Cost, yardstick: Cost) -> None:
    row(job, ours, yardstick, f"{yardstick.seconds / ours.seconds:.1f}x as fast")


def reading(bench: Bench) -> None:
    for version in ["2.1.198", "2.1.266", "2.1.337"]:
        cold = bench.ours("show", bench.release(version), "--fresh", "--no-run", before=bench.forget("files"))
        faster(f"Cold read of {version}", cold, bench.scan(version))


def install(bench: Bench) -> None:
    (bench.scratch / "bin/claude").unlink(missing_ok=True)
    (bench.scratch / "bin/claude").symlink_to(bench.release("2.1.358"))
    bench.output(bench.program, "current")


def recognising(bench: Bench) -> None:
    install(bench)

    def forget_all() -> None:
        bench.forget("files")()
        shutil.rmtree(bench.home / ".local/state", ignore_errors=True)

    first = bench.ours("current", before=forget_all)
    hashing = bench.time([shutil.which("openssl") or "openssl", "dgst", "-sha256", bench.release("2.1.358")])
    row(
        "First `current` on 2.1.358, against hashing it",
        first,
        hashing,
        f"{first.seconds / hashing.seconds:.2f}x as long",
    )


def stored(bench: Bench) -> None:
    yardstick = bench.scan("2.1.266")
    install(bench)
    for command in [
        ["2.1.266", "2.1.318"],
        ["2.1.266", "2.1.318", "--account", "pro"],
        ["log", "agent.Explore.*"],
        ["show", "2.1.318"],
        ["current"],
        ["hook"],
        ["explain"],
        ["0.2.9", "2.1.337"],
        ["changelog"],
    ]:
        faster(f"`{' '.join(command)}`, stored", bench.ours(*command, runs=51), yardstick)


def running(bench: Bench) -> None:
    release = bench.release("2.1.358")
    one_run = bench.headless_run(release)
    full = bench.ours("show", release, "--fresh", runs=3)
    row("Full observation of 2.1.358", full, f"{one_run * 1000:.0f} ms", f"{full.seconds / one_run:.1f} headless runs")
    every = bench.ours("show", release, "--fresh", "--account", "all", runs=3)
    further = Cost((every.seconds - full.seconds) / 8, every.megabytes)
    row("Each further account", further, f"{one_run * 1000:.0f} ms", f"{further.seconds / one_run:.1f} headless runs")
    install(bench)
    (bench.home / ".claude.json").write_text(
        json.dumps({"cachedGrowthBookFeatures": {f"tengu_idle_{number}": True for number in range(500)}})
    )
    flagged = bench.ours("current", runs=5, before=bench.forget("answers"))
    (bench.home / ".claude.json").unlink()
    row(
        "`current` with 500 flags",
        flagged,
        f"{one_run * 1000:.0f} ms",
        f"{flagged.seconds / one_run:.1f} headless runs",
    )
    inputs.agents(bench.home / ".claude/agents", 200)
    older = bench.release("2.1.266")
    both_runs = one_run + bench.headless_run(older)
    mine = bench.ours(older, release, "--mine", runs=5, before=bench.forget("answers"))
    row("`--mine` with 200 agents", mine, f"{both_runs * 1000:.0f} ms", f"{mine.seconds / both_runs:.1f} runs of each")
    shutil.rmtree(bench.home / ".claude/agents")
    efforts = {f"claude-opus-{number // 10}-{number % 10}": {"effortLevel": "low"} for number in range(200)}
    (bench.home / ".claude/settings.json").write_text(json.dumps({"modelSettings": efforts}))
    many = bench.ours("explain", "2.1.358", runs=3, before=bench.forget("answers"))
    row("`explain` with 200 settings", many, f"{one_run * 1000:.0f} ms", f"{many.seconds / one_run:.1f} headless runs")
    (bench.home / ".claude/settings.json").unlink()


def codex(bench: Bench) -> None:
    bench.output(bench.program, "explain", "codex@0.177.4")
    release = next(bench.home.glob(".cache/agentdiff/releases/codex-0.177.4-*/package/vendor/*/bin/codex"))
    full, one_run = bench.ours("show", release, "--fresh", runs=5), bench.headless_run(release)
    row(
        "Full observation of Codex 0.177.4",
        full,
        f"{one_run * 1000:.0f} ms",
        f"{full.seconds / one_run:.1f} headless runs",
    )
    yardstick = bench.scan("2.1.266")
    (bench.scratch / "bin/codex").symlink_to(release)
    for command in ["codex@0.143.0 codex@0.144.0", "current --product codex", "changelog --product codex"]:
        faster(f"`{command}`, stored", bench.ours(*command.split(), runs=51), yardstick)
    (bench.scratch / "bin/codex").unlink()


def checking(bench: Bench) -> None:
    inputs.posts(
        bench.scratch / "posts", 1000, bench.output(bench.program, "stamp", "2.1.350", "*.Explore.model", "limit.*")
    )
    check, read = (
        bench.ours("check", "posts", "--release", "2.1.358"),
        bench.time(["/bin/cat", *(bench.scratch / "posts").iterdir()]),
    )
    row("`check` of 1,000 posts, against `cat`", check, read, f"{check.seconds / read.seconds:.1f}x as long")


def updating(bench: Bench) -> None:
    folder, stamp = bench.scratch / "stamped", bench.output(bench.program, "stamp", "2.1.356", "*.model", "limit.*")

    def write_posts() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        inputs.posts(folder, 10_000, stamp)

    update = bench.ours("check", folder, "--release", "2.1.358", "--update", runs=1, before=write_posts)
    row("`check --update` of 10,000 posts", update, "", "")


def auditing(bench: Bench) -> None:
    inputs.transcripts(bench.home / ".claude", 500)
    ccusage = [bench.options.ccusage, "claude", "daily", "--json", "--offline"]
    rows = json.loads(bench.output(bench.program, "audit", "--format", "json"))["rows"]
    totals = json.loads(bench.output(*ccusage))["totals"]
    for ours, theirs in [
        ("input", "input"),
        ("output", "output"),
        ("cache_read", "cacheRead"),
        ("cache_write", "cacheCreation"),
    ]:
        assert sum(row[f"{ours}_tokens"] for row in rows) == totals[f"{theirs}Tokens"], ours
    faster("`audit` of 500 MB, against ccusage", bench.ours("audit"), bench.time(ccusage))
    shutil.rmtree(bench.home / ".claude")


def scaling(bench: Bench) -> None:
    stamp, snapshot = (
        bench.output(bench.program, "stamp", "2.1.358"),
        bench.output(bench.program, "show", "2.1.358", "--format", "json"),
    )
    place, agents = bench.scratch / "input", bench.home / ".claude/agents"
    jobs: list[tuple[str, int, Callable[[int], None], Command]] = [
        ("`show`, MB of source", 20, lambda size: inputs.bundle(place, size), ["show", place, "--fresh", "--no-run"]),
        ("`audit`, MB", 500, lambda size: inputs.transcripts(place, size), ["audit", place]),
        (
            "`check`, posts",
            1000,
            lambda size: inputs.posts(place, size, stamp),
            ["check", place, "--release", "2.1.358"],
        ),
        ("`explain`, agents", 50, lambda size: inputs.agents(agents, size), ["explain", "2.1.358"]),
    ]
    for name, *rest in [["log", "limit.*"], ["changelog"], ["site", "--out", "site"]]:
        command: Command = [name, *rest, "--history", place]
        jobs.append((f"`{name}`, added snapshots", 500, lambda size: inputs.history(place, snapshot, size), command))
    print("\n| Job | Size | At that size | At ten times |\n|---|---|---|---|")
    for job, size, make, arguments in jobs:
        costs = []
        for factor in [1, 10]:
            make(size * factor)
            costs.append(bench.ours(*arguments, runs=3, before=bench.forget("answers")))
            subprocess.run(["rm", "-rf", place, agents], check=True)
        row(job, size, *costs)


def others(bench: Bench) -> None:
    """Every other command: with nothing cached but the downloads, and again."""
    install(bench)
    inputs.transcripts(bench.home / ".claude", 50)
    bench.output(bench.program, "explain", "codex@0.177.4")
    (bench.scratch / "bin/git").symlink_to(shutil.which("git") or "git")
    git = ["/usr/bin/env", "git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    (bench.scratch / ".gitignore").write_text("*")
    (bench.scratch / ".tool-versions").write_text("claude 2.1.266")
    for step in ["init", "add --force .tool-versions", "commit --message=pin"]:
        bench.output(*git, *step.split())
    (bench.scratch / ".tool-versions").write_text("claude 2.1.358")
    print("\n| Command | First | Again |\n|---|---|---|")
    for command in [
        "list",
        "stamp 2.1.318",
        "2.1.266 2.1.318 --account all",
        "log *",
        "site --out site",
        "explain",
        "2.1.266 2.1.358 --mine",
        "2.1.266 2.1.358 --text",
        "2.1.266 2.1.358 --cost",
        "bump HEAD",
        "list --product codex",
        "show codex@0.177.4",
        "stamp codex@0.177.4",
        "log * --product codex",
        "explain codex@0.177.4",
        "codex@0.144.0 codex@0.177.4 --mine",
    ]:
        answers = "codex/answers" if "codex" in command else "answers"
        first = bench.ours(*command.split(), runs=3, before=bench.forget(answers))
        row(f"`{command}`", first, bench.ours(*command.split(), runs=5))
    shutil.rmtree(bench.home / ".claude")


def main() -> None:
    parts = {
        part.__name__: part
        for part in [reading, recognising, stored, running, codex, checking, updating, auditing, scaling, others]
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"of: {', '.join(parts)}")
    parser.add_argument("--program", default=HERE.parent / "target/release/agentdiff")
    parser.add_argument("--baseline", default=HERE / "regex_scan.py", type=lambda path: Path(path).resolve())
    parser.add_argument("--ccusage", default=shutil.which("ccusage"), help="the native program")
    options = parser.parse_args()
    print("| Job | agentdiff | Yardstick | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for name in options.parts:
            parts[name](bench)


if __name__ == "__main__":
    main()
