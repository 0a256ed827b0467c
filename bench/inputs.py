"""Made-up inputs of any size for the benchmark."""

import json
import random
from pathlib import Path

WORDS = ["the", '"file"', "has\na", "fn(x)", "=>", "{y}", "test\tresult", "path/to/it", "and", "more"]


def transcripts(folder: Path, megabytes: int) -> None:
    """A clean tree: each reply is two lines, then a tool's result; every third file is a subagent's."""
    generator = random.Random(1)
    texts = [
        json.dumps(" ".join(generator.choices(WORDS, k=int(generator.lognormvariate(5, 1.2))))) for _ in range(500)
    ]
    written = number = 0
    while written < megabytes * 1e6:
        number += 1
        is_subagent = number % 3 == 0
        session = f"{number - is_subagent:036}"
        path = folder / "projects" / f"p{(number - is_subagent) % 20}"
        path /= f"{session}/subagents/agent-a{number}.jsonl" if is_subagent else f"{session}.jsonl"
        envelope = {"parentUuid": session, "isSidechain": is_subagent, "cwd": "/work/app", "sessionId": session}
        head = json.dumps(envelope | {"version": f"2.1.{300 + number % 12}"}, separators=(",", ":"))[:-1]
        lines = []
        for turn in range(generator.randrange(20, 400)):
            name = f"{number:012}{turn:012}"
            tail = f'"uuid":"{name}","timestamp":"2026-11-{1 + number % 28:02}T10:{turn % 60:02}:00.000Z"}}\n'
            usage = (
                f'"input_tokens":{generator.randrange(99)},"cache_creation_input_tokens":{generator.randrange(9000)},'
                f'"cache_read_input_tokens":{generator.randrange(90000)},"output_tokens":{generator.randrange(900)}'
            )
            for _ in range(2):
                content = f'[{{"type":"text","text":{generator.choice(texts)}}}]'
                message = f'"id":"msg_{name}","role":"assistant","model":"claude-opus-5-5","content":{content}'
                lines.append(
                    f'{head},"message":{{{message},"usage":{{{usage}}}}},"requestId":"req_{name}","type":"assistant",{tail}'
                )
            result = generator.choice(texts)
            content = f'[{{"tool_use_id":"toolu_{name}","type":"tool_result","content":{result}}}]'
            lines.append(
                f'{head},"type":"user","message":{{"role":"user","content":{content}}},"toolUseResult":{result},{tail}'
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        written += path.write_text("".join(lines))


def agents(folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        model = ["haiku", "sonnet", "opus", "inherit"][number % 4]
        (folder / f"a{number}.md").write_text(f"---\nname: a{number}\ndescription: Helps\nmodel: {model}\n---\nHelp.\n")


def posts(folder: Path, count: int, stamp: str) -> None:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.md").write_text(
            f"# Post {number}\n\n" + "A sentence about agents, and another.\n" * 200 + stamp
        )


def bundle(path: Path, megabytes: int) -> None:
    """A single-file release that is mostly other code, with a variable read every 20 kB."""
    with path.open("w") as file:
        file.write('var b={PACKAGE_URL:"@anthropic-ai/claude-code",VERSION:"9.0.0"};')
        file.write('var a={agentType:"Scout",whenToUse:"To look",source:"built-in",model:"haiku"};')
        for number in range(megabytes * 10_000):
            read = f"process.env.CLAUDE_V{number}??{number}" if number % 200 == 0 else "e"
            file.write(
                f'function f{number}(e,t){{if(t.map((n)=>[n,"a text",/x+/]).length>e/2)return`${{e}} more`;return {read}}}'
            )


def history(folder: Path, snapshot: str, count: int) -> None:
    folder.mkdir()
    for number in range(count):
        text = snapshot.replace("2.1.358", f"9.0.{number}").replace('"value":64', f'"value":{number // 10}')
        (folder / f"9.0.{number}.json").write_text(text)
