"""Checks what agentdiff publishes with tools that are not its own: a browser, a feed parser, a schema validator.

Usage: check_published.py PATH_OF_AGENTDIFF
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import ClassVar

import feedparser
import jsonschema
from playwright.sync_api import expect, sync_playwright

PROGRAM = Path(sys.argv.pop(1)).resolve()
REPOSITORY = Path(__file__).resolve().parents[2]
SCRATCH = Path(tempfile.mkdtemp())
SITE = SCRATCH / "some" / "path"
VARIABLES = {"HOME": str(SCRATCH), "AGENTDIFF_ROOT": str(SCRATCH), "AGENTDIFF_NOTES": "off", "PATH": ""}
HOSTILE = "<script>|*x*"
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def agentdiff(*arguments: str) -> str:
    command = [str(PROGRAM), *arguments, "--offline", "--history", "own"]
    return subprocess.run(command, env=VARIABLES, cwd=SCRATCH, check=True, capture_output=True, text=True).stdout


def setUpModule() -> None:
    (SCRATCH / "own").mkdir()
    for version, model in [("9.0.0", "haiku"), ("9.0.1", "opus")]:
        facts = {f"agent.{HOSTILE.replace('*', '%2A')}.model": {"value": model + HOSTILE, "by": ["declared"]}}
        (SCRATCH / "own" / f"{version}.json").write_text(json.dumps({"schema": 1, "version": version, "facts": facts}))
    agentdiff("site", "--out", str(SITE), "--url", "https://example.test/a")


def tearDownModule() -> None:
    shutil.rmtree(SCRATCH)


class Data(unittest.TestCase):
    def test_the_feed_parses_with_stable_ids_and_release_dates(self) -> None:
        feed = feedparser.parse((SITE / "feed.xml").read_bytes())
        self.assertEqual((feed.bozo, feed.version), (False, "atom10"))
        entry = next(entry for entry in feed.entries if entry.id == "urn:agentdiff:claude-code:2.1.198")
        self.assertEqual(entry.published_parsed[:3], (2026, 7, 1))
        self.assertEqual([tag.term for tag in entry.tags], ["unannounced"])
        self.assertEqual(entry.link, "https://example.test/a/releases/2.1.198.html")
        self.assertIn(
            "&lt;script&gt;", feed.entries[0].content[0].value.replace("&#60;", "&lt;").replace("&#62;", "&gt;")
        )

    def test_snapshots_fit_their_schema(self) -> None:
        validator = jsonschema.Draft202012Validator(json.loads((SITE / "schema.json").read_text()))
        for version in ["0.2.9", "2.1.50", "2.1.318", "2.1.358"]:
            validator.validate(json.loads((SITE / "snapshots" / f"{version}.json").read_text()))
        self.assertFalse(validator.is_valid({"schema": 1, "version": "1.0.0", "facts": {"a": {"by": ["rumour"]}}}))


class Browser(unittest.TestCase):
    def setUp(self) -> None:
        playwright = self.enterContext(sync_playwright())
        browser = self.enterContext(
            playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)
        )
        self.page = browser.new_page()
        self.problems: list[str] = []
        self.page.on("console", lambda message: self.problems.append(message.text))
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("request", lambda request: self.note_outside(request.url))

    def note_outside(self, address: str) -> None:
        if not address.startswith(SITE.as_uri()):
            self.problems.append(address)

    def tearDown(self) -> None:
        self.assertEqual(self.problems, [])

    def test_comparing_and_following_a_permalink(self) -> None:
        self.page.goto(f"{SITE.as_uri()}/index.html")
        self.page.get_by_role("link", name="Compare").click()
        self.page.locator("[name=from]").select_option("2.1.197")
        self.page.locator("[name=to]").select_option("2.1.199")
        self.page.get_by_label("Search").fill("explore.model")
        self.assertTrue(self.page.url.endswith("#2.1.197..2.1.199?q=explore.model"))
        self.page.reload()
        self.page.locator("li", has_text="haiku → inherit").first.get_by_role("link", name="2.1.198").click()
        self.assertIn("Explore moves from haiku to inherit", self.page.inner_text("main"))

    def test_the_page_finds_the_same_changes_as_the_command(self) -> None:
        versions = json.loads((SITE / "snapshots" / "index.json").read_text())
        generator = random.Random(1)
        for old, new in [("2.1.337", "2.1.339"), *(generator.sample(versions[:-2], 2) for _ in range(6))]:
            self.page.goto(f"{SITE.as_uri()}/compare.html#{old}..{new}")
            self.page.reload()
            changes = json.loads(agentdiff(old, new, "--format", "json"))["changes"]
            shown = self.page.locator("details.changed code").all_text_contents()
            self.assertEqual(sorted(shown), sorted(change["key"] for change in changes), (old, new))

    def visit(self, page: str) -> None:
        self.page.goto(f"{SITE.as_uri()}/{page}")

    def releases_shown(self) -> set[str]:
        return {title.split()[0] for title in self.page.locator(".edition:visible h3").all_text_contents()}

    def test_the_silent_filter_sees_every_change_of_an_entry(self) -> None:
        self.visit("changes.html")
        marked = self.page.locator(".shift").filter(has=self.page.locator(".sentence mark")).count()
        self.page.get_by_label("Only silent").check()
        self.assertTrue(0 < marked == self.page.locator(".shift:visible").count() < self.page.locator(".shift").count())
        self.page.get_by_label("Search").fill("effort")
        self.assertLessEqual({"2.1.198", "2.1.280", "2.1.284", "2.1.293"}, self.releases_shown())

    def test_a_search_finds_rows_with_all_its_words(self) -> None:
        for query, release in [("Explore haiku", "2.1.198"), ("opus 5.5", "2.1.280"), ("2.1.280", "2.1.280")]:
            self.visit(f"changes.html#q={query}")
            expect(self.page.get_by_label("Search")).to_have_value(query)
            self.assertIn(release, self.releases_shown())
            self.assertNotIn("2.1.349", self.releases_shown())
        for query in ["Explore haiku", "opus 5.5", "2.1.280"]:
            self.visit(f"compare.html#2.1.197..2.1.318?q={query}")
            expect(self.page.get_by_label("Search")).to_have_value(query)
            self.assertIn("agent.Explore.request.model", self.page.inner_text("#result"))

    def test_a_comparison_has_every_step_and_its_filter_sees_each(self) -> None:
        self.visit("compare.html#2.1.197..2.1.358?q=agent.Explore.request.model")
        log = json.loads(agentdiff("2.1.197", "2.1.358", "--key", "agent.Explore.request.model", "--format", "json"))
        steps = [*log["changes"][0]["via"], log["changes"][0]["first_seen"]]
        self.assertEqual(self.page.locator("ol a:not(.notes)").all_text_contents(), steps)
        self.visit("compare.html#2.1.128..2.1.358?q=session.model&silent=on")
        expect(self.page.locator("ol li", has_text="2.1.129")).to_contain_text("silent")

    def test_the_address_is_the_state(self) -> None:
        self.visit("compare.html#2.1.197..2.1.199")
        self.page.keyboard.press("Tab")
        self.page.keyboard.press("Enter")
        self.assertEqual(
            self.page.evaluate("[location.hash, document.activeElement.id]"), ["#2.1.197..2.1.199", "main"]
        )
        self.page.locator("[name=to]").select_option("2.1.280")
        self.page.go_back()
        expect(self.page.locator("#count")).to_contain_text("from 2.1.197 to 2.1.199")
        for address, fault in [("2.1.197", "two releases"), ("2.1.197..7.7", "of 7.7"), ("2.1.197..", "two releases")]:
            self.visit(f"compare.html#{address}")
            expect(self.page.locator("#count")).to_contain_text(fault)
            self.assertEqual(self.page.inner_text("#result"), "")

    def test_every_release_has_a_page_and_its_json(self) -> None:
        self.visit("releases.html")
        versions = json.loads((SITE / "snapshots" / "index.json").read_text())
        self.assertEqual(self.page.locator("td:first-child").all_text_contents(), versions[::-1])
        self.page.get_by_role("link", name="2.1.358").click()
        self.assertIn("snapshots/2.1.358.json", self.page.inner_html("main"))
        self.visit("releases/0.2.90.html")
        self.assertIn("Not compared", self.page.inner_text("main"))

    def test_a_shift_can_be_opened_and_cited(self) -> None:
        self.visit("accounts/api/changes.html#q=2.1.280 main conversation model")
        shift = self.page.locator(".shift:visible").first
        self.assertRegex(shift.inner_text(), r"and \d more")
        self.assertTrue(str(shift.locator("a.notes").first.get_attribute("href")).endswith("CHANGELOG.md#21280"))
        shift.locator("summary").click()
        expect(shift.get_by_role("button")).to_have_text("Copy as Markdown")
        self.assertIn("agent.general-purpose.request.model", shift.inner_text())
        badge = "accounts/api/badges/shifts/2.1.280-session.model.svg"
        self.assertIn(f"(https://example.test/a/{badge})", shift.locator(".cite").inner_text())
        self.assertIn("Claude Code 2.1.280", (SITE / badge).read_text())
        shift.locator(".anchor").click()
        expect(self.page.locator(":target .sentence")).to_contain_text("claude-opus-5-5")

    def test_facts_are_explained_and_no_row_is_empty(self) -> None:
        self.visit("facts.html")
        self.assertEqual(self.page.locator(".topic").count(), self.page.locator(".topic h2 + p").count())
        self.assertEqual(self.page.locator(".topic h2").first.inner_text(), "Models in use")
        self.visit("compare.html#2.1.100..2.1.358")
        self.assertNotIn("(empty)", str(self.page.locator("#result").text_content()))

    def test_the_account_holds_from_page_to_page(self) -> None:
        self.page.goto(f"{SITE.as_uri()}/changes.html")
        self.page.get_by_role("link", name="pro", exact=True).click()
        self.page.get_by_role("link", name="2.1.280").first.click()
        self.assertIn("for a Pro plan", self.page.inner_text("h1"))
        self.assertIn("from claude-sonnet-5 to claude-opus-5-5", self.page.inner_text("main"))
        self.page.get_by_role("link", name="bedrock", exact=True).click()
        self.assertTrue(self.page.url.endswith("accounts/bedrock/releases/2.1.280.html"))
        self.page.get_by_role("link", name="Method", exact=True).click()
        self.page.get_by_role("link", name="Compare").click()
        self.page.locator("[name=from]").select_option("2.1.266")
        self.assertIn("Bedrock", self.page.inner_text("h1"))
        self.page.get_by_role("link", name="max", exact=True).click()
        self.assertIn("accounts/max/compare.html#2.1.266..", self.page.url)

    def test_the_choice_of_product_holds_across_pages(self) -> None:
        self.visit("accounts/pro/releases/2.1.280.html")
        self.page.get_by_role("link", name="Codex", exact=True).click()
        self.assertTrue(self.page.url.endswith("path/codex/releases.html"))
        self.visit("codex/compare.html#0.143.0..0.144.0")
        self.assertIn("gpt-5.6-sol", self.page.inner_text("main"))
        self.page.get_by_role("link", name="Claude Code", exact=True).click()
        self.assertTrue("path/compare.html" in self.page.url)
        feed = feedparser.parse((SITE / "codex/feed.xml").read_bytes())
        entry = next(entry for entry in feed.entries if entry.id == "urn:agentdiff:codex:0.144.0")
        self.assertEqual((feed.bozo, entry.link), (False, "https://example.test/a/codex/releases/0.144.0.html"))

    def test_a_hostile_name_stays_text(self) -> None:
        for page in ["index.html", "changes.html", "releases/9.0.1.html", "compare.html#9.0.0..9.0.1"]:
            self.page.goto(f"{SITE.as_uri()}/{page}")
            self.assertIn(HOSTILE, self.page.inner_text("main"), page)
            self.assertEqual(self.page.locator("main script").count(), 0)

    def test_no_page_is_wider_than_a_phone_or_links_nowhere(self) -> None:
        self.page.set_viewport_size({"width": 360, "height": 740})
        pages = ["index", "changes", "compare", "facts", "about", "releases/2.1.280", "facts/precedence.model"]
        pages += ["releases", "facts/agent.claude-code-guide.interactive.request.model", "accounts/pro/about"]
        pages += ["accounts/pro/index", "accounts/bedrock/releases/2.1.280", "codex/index", "codex/releases/0.144.0"]
        for page in pages:
            self.page.goto(f"{SITE.as_uri()}/{page}.html")
            self.assertLessEqual(self.page.evaluate("document.documentElement.scrollWidth"), 360, page)
            if page.startswith("facts/"):
                self.assertLessEqual(self.page.evaluate("document.querySelector('table').scrollWidth"), 360, page)
            own = "[...document.links].filter((link) => link.protocol === 'file:')"
            for path in self.page.evaluate(f"{own}.map((link) => decodeURIComponent(link.pathname))"):
                self.assertTrue(Path(path).exists(), path)


class GitHub(BaseHTTPRequestHandler):
    """The API of a pull request that has no comments yet."""

    comments: ClassVar[list[str]] = []

    def do_GET(self) -> None:
        self.send_response_only(403 if self.path == "/user" else 200)
        self.end_headers()
        self.wfile.write(b"[]")

    def do_POST(self) -> None:
        self.comments.append(json.loads(self.rfile.read(int(self.headers["content-length"])))["body"])
        self.do_GET()


class Action(unittest.TestCase):
    def run_action(self, folder: Path = SCRATCH, /, **inputs: str) -> tuple[int, str]:
        log = SCRATCH / "log"
        log.write_text("")
        runner = {"RUNNER_TEMP": str(SCRATCH), "GITHUB_OUTPUT": str(log), "GITHUB_STEP_SUMMARY": str(log)}
        defaults = {"FROM": "", "TO": "2.1.358", "KEYS": "", "FILES": "", "FAIL": "true"}
        variables = VARIABLES | runner | defaults | inputs | {"PATH": f"{PROGRAM.parent}{os.pathsep}/usr/bin:/bin"}
        command = ["bash", str(REPOSITORY / ".github" / "action.sh")]
        ran = subprocess.run(command, env=variables, cwd=folder, capture_output=True, text=True, check=False)
        return ran.returncode, ran.stdout + log.read_text()

    def test_a_diff_sets_the_summary_the_outputs_and_the_status(self) -> None:
        status, written = self.run_action(FROM="2.1.337", KEYS="limit.*\n")
        self.assertEqual(status, 1)
        self.assertIn("from 20 to **64**", written)
        self.assertIn("changed=true", written)
        self.assertEqual(self.run_action(FROM="2.1.337", FAIL="false")[0], 0)

    def test_a_diff_is_for_the_given_account(self) -> None:
        inputs = {"FROM": "2.1.266", "TO": "2.1.318", "KEYS": "session.model"}
        self.assertEqual(self.run_action(ACCOUNT="foundry", **inputs)[0], 0)
        self.assertIn("from claude-sonnet-5", self.run_action(ACCOUNT="pro", **inputs)[1])

    def test_a_check_annotates_the_broken_line(self) -> None:
        (SCRATCH / "a policy.toml").write_text('[claims]\n"limit.spawn_depth" = 1\n')
        status, written = self.run_action(FILES="a policy.toml")
        self.assertEqual(status, 1)
        self.assertIn("::error file=a policy.toml,line=2,", written)

    def test_with_no_inputs_a_shallow_checkout_of_a_pull_request_gets_a_comment(self) -> None:
        origin, checkout = SCRATCH / "origin", SCRATCH / "checkout"

        def git(*arguments: str) -> str:
            command = [
                "git",
                "-C",
                str(origin),
                "-c",
                "user.name=Test",
                "-c",
                "user.email=test@example.com",
                *arguments,
            ]
            return subprocess.check_output(command, env=VARIABLES | {"PATH": os.defpath}, text=True).strip()

        origin.mkdir()
        git("init", "--quiet")
        for name, text in [
            ("agentdiff.toml", '[claims]\n"limit.spawn_depth" = 1'),
            (".tool-versions", "claude 2.1.358"),
        ]:
            (origin / name).write_text(text)
            git("add", name)
            git("commit", "--quiet", "--message", name)
        git("clone", "--quiet", "--depth=1", origin.as_uri(), str(checkout))
        with HTTPServer(("127.0.0.1", 0), GitHub) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            address = f"http://127.0.0.1:{server.server_port}"
            job = {"GITHUB_API_URL": address, "GITHUB_SERVER_URL": address, "GITHUB_REPOSITORY": "team/app"}
            job |= {"GITHUB_EVENT_NAME": "pull_request", "GITHUB_REF": "refs/pull/5/merge"}
            status, written = self.run_action(
                checkout, GITHUB_SHA=git("rev-parse", "HEAD"), TOKEN="made-up", COMMENT="true", **job
            )
            server.shutdown()
        self.assertEqual(status, 1, written)
        self.assertIn("The policy is broken", written)
        self.assertEqual([comment.count("The policy is broken") for comment in GitHub.comments], [1])

    def test_an_input_is_never_run(self) -> None:
        self.assertEqual(self.run_action(FROM="$(touch ran); touch ran", FAIL="false")[0], 2)
        self.assertFalse((SCRATCH / "ran").exists())


if __name__ == "__main__":
    unittest.main()
