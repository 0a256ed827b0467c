//! Files that pin a release stand for it.

use crate::common::{Machine, Ran};

/// Each pins 2.1.318 of Claude Code, and says nothing of Codex.
pub const FILES: [(&str, &str); 36] = [
    (
        "Dockerfile",
        "FROM a\nRUN wget https://claude.ai/install.sh && sh install.sh 2.1.318 && rm install.sh $T\nRUN wget https://b.test/install.sh && sh install.sh 1.4.0\n",
    ),
    (
        "Dockerfile",
        "FROM a\nRUN wget -qO- https://claude.ai/install.sh | $SHELL -s 2.1.318\nRUN ./a/install.sh 1.4.0\n",
    ),
    ("Dockerfile", "FROM a\nARG V=2.1.318\nCOPY <<EOF /x.sh\nnpm i -g @anthropic-ai/claude-code@$V\nEOF\n"),
    (
        "pnpm-workspace.yaml",
        "catalog:\n  '@anthropic-ai/claude-code': 2.1.318\noverrides:\n  '@anthropic-ai/claude-code': 'catalog:'\n",
    ),
    ("pnpm-workspace.yaml", "packages:\n  - apps/*\ncatalog:\n  '@anthropic-ai/claude-code': 2.1.318\n"),
    (".yarnrc.yml", "catalogs:\n  tools:\n    \"@anthropic-ai/claude-code\": 2.1.318\n"),
    (
        "package.json",
        r#"{"dependencies": {"@anthropic-ai/claude-code": "catalog:a"}, "catalogs": {"a": {"@anthropic-ai/claude-code": "2.1.318"}}}"#,
    ),
    ("Dockerfile", "FROM a\nENV V=2.1.1\nRUN true\nENV V=2.1.318\nCMD npx @anthropic-ai/claude-code@$V\n"),
    (
        "Dockerfile",
        "FROM a\nRUN curl -fsSLo /tmp/get https://claude.ai/install.sh && sh /tmp/get 2.1.318 && rm /tmp/get\n",
    ),
    ("Dockerfile", "FROM a\nADD https://claude.ai/install.sh /tmp/\nRUN bash /tmp/install.sh 2.1.318\n"),
    (
        "Dockerfile",
        "FROM a\nRUN curl https://claude.ai/install.sh > get.sh\nRUN bash other.sh 1.2.3; ./get.sh 2.1.318\n",
    ),
    ("Dockerfile", "FROM a\nRUN curl https://claude.ai/install.sh | bash -s 2.1.318\nRUN ./install.sh 1.2.3\n"),
    (
        "package.json",
        r#"{"dependencies": {"@anthropic-ai/claude-code": "2.1.1"}, "resolutions": {"@anthropic-ai/claude-code@npm:2.1.1": "2.1.318"}}"#,
    ),
    (
        "Dockerfile",
        "ARG V=2.1.318\nFROM a AS one\nARG V=2.1.1\nFROM a\nARG V\nRUN V=2.1.2 true\nRUN npx --package=@anthropic-ai/claude-code@${V:?}\n",
    ),
    ("Dockerfile", "FROM a AS one\nENV V=2.1.318\nFROM one\nRUN curl https://claude.ai/install.sh|bash -s $V >$LOG\n"),
    ("Dockerfile", "FROM a\nRUN curl https://claude.ai/install.sh | bash && claude install 2.1.318\n"),
    (
        "devcontainer.json",
        "{\"build\": {\"args\": {\n// \"CLAUDE_CODE_VERSION\": \"1.0.0\"\n\"CLAUDE_CODE_VERSION\": \"2.1.318\"}}}",
    ),
    (
        "package.json",
        r#"{"devDependencies": {"@anthropic-ai/claude-code": "2.1.318", "@anthropic-ai/claude-code-extra": "1.0.0"}}"#,
    ),
    ("package.json", r#"{"dependencies": {"agent": "npm:@anthropic-ai/claude-code@=2.1.318"}}"#),
    (
        "package.json",
        r#"{"dependencies": {"@anthropic-ai/claude-code": "^2"}, "resolutions": {"@anthropic-ai/claude-code": "2.1.318"}}"#,
    ),
    ("package.json", r#"{"dependencies": {}, "scripts": {"ask": "npx -y @anthropic-ai/claude-code@2.1.318 -p hi"}}"#),
    (
        "package-lock.json",
        r#"{"lockfileVersion": 3, "packages": {"": {"dependencies": {"@anthropic-ai/claude-code": "^2.1.0"}},
            "node_modules/@anthropic-ai/claude-code": {"version": "2.1.318"},
            "node_modules/@anthropic-ai/claude-code/node_modules/a": {"version": "1.0.0"}}}"#,
    ),
    (
        "npm-shrinkwrap.json",
        r#"{"lockfileVersion": 1, "dependencies": {"a": {"dependencies": {"@anthropic-ai/claude-code": {"version": "2.1.318"}}}}}"#,
    ),
    (
        "pnpm-lock.yaml",
        "lockfileVersion: '9.0'\n\npackages:\n\n  '@anthropic-ai/claude-code-linux-x64@2.1.1':\n    os: [linux]\n\n  '@anthropic-ai/claude-code@2.1.318':\n    hasBin: true\n",
    ),
    (
        "pnpm-lock.yaml",
        "lockfileVersion: 5.4\npackages:\n  /@anthropic-ai/claude-code/2.1.318_zod@3.0.0:\n    dev: true\n",
    ),
    (
        "yarn.lock",
        "# yarn lockfile v1\n\n\"@anthropic-ai/claude-code@^2.0.0\", \"@anthropic-ai/claude-code@^2.1.0\":\n  version \"2.1.318\"\n\na@1:\n  version \"1.0.0\"\n",
    ),
    ("yarn.lock", "__metadata:\n  version: 8\n\n\"@anthropic-ai/claude-code@npm:^2.1.0\":\n  version: 2.1.318\n"),
    (
        "bun.lock",
        "{\"lockfileVersion\": 1, \"workspaces\": {}, \"packages\": {\n\"@anthropic-ai/claude-code\": [\"@anthropic-ai/claude-code@2.1.318\", \"\"],\n}}",
    ),
    (
        "Dockerfile",
        "FROM node:24\n# npm i -g @anthropic-ai/claude-code@1.0.0\nRUN npm i -g \\\n  \"@anthropic-ai/claude-code@2.1.318\"&&npm ls @anthropic-ai/claude-code\n",
    ),
    (
        "ci.dockerfile",
        "ARG V=2.1.318\nFROM node:24\nARG V\nRUN [\"npm\", \"i\", \"-g\", \"@anthropic-ai/claude-code@${V}\"]\n",
    ),
    (
        "Containerfile",
        "FROM debian\nENV V 2.1.318\nRUN curl -fsSL https://claude.ai/install.sh | bash -s -- $V && echo 1.2.3\n",
    ),
    (
        "Dockerfile.dev",
        "FROM node:24\nRUN git config user.email claude@example.com; npm i -g @anthropic-ai/claude-code@${V:-2.1.318}\n",
    ),
    (".tool-versions", "nodejs 24.1.0\n# claude 1.0.0\nclaude-code 2.1.318 2.1.266 # ours\n"),
    ("mise.toml", "[tools]\n\"npm:@anthropic-ai/claude-code\" = \"2.1.318\"\n"),
    (".mise.local.toml", "[tools]\nclaude = { version = \"2.1.318\" }\n"),
    (".config/mise/config.toml", "[tools]\nclaude = [\"v2.1.318\", \"2.1.266\"]\n"),
];

fn show(name: &str, text: &str, options: &[&str]) -> Ran {
    let machine = Machine::new();
    let path = machine.write(&format!("project/{name}"), text);
    machine.run(&[&["show", &path, "session.model", "--offline"], options].concat())
}

#[test]
fn each_format_names_its_release_however_it_is_saved() {
    for (name, text) in FILES {
        show(name, text, &[]).exits(0).says("Claude Code 2.1.318");
        show(name, &format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n")), &[]).exits(0).says("2.1.318");
        show(name, &text.replace('\n', "\r"), &[]).exits(0).says("2.1.318");
    }
}

#[test]
fn a_copy_under_another_name_is_told_by_its_content() {
    for (_, text) in FILES.iter().filter(|(name, _)| ![".tool-versions", "devcontainer.json"].contains(name)) {
        show("old", text, &[]).exits(0).says("Claude Code 2.1.318");
    }
}

#[test]
fn an_npm_spec_is_a_release() {
    let machine = Machine::new();
    let diff = machine.json(&["@anthropic-ai/claude-code@2.1.266", "npm:@anthropic-ai/claude-code@2.1.318"]);
    assert_eq!([&diff["from"], &diff["to"]], ["2.1.266", "2.1.318"]);
    assert_eq!(machine.json(&["show", "@openai/codex@0.177.4-linux-x64"])["product"], "codex");
    machine.run(&["show", "@anthropic-ai/claude-code@^2.1.0"]).exits(2).says("`^2.1.0` is a range");
    machine.run(&["show", "@acme/agent@1.0.0"]).exits(2).says("no product `@acme/agent`");
}

#[test]
fn the_file_or_the_other_release_tells_the_product() {
    let builds = r#"{"lockfileVersion": 3, "packages": {"node_modules/@openai/codex": {"version": "0.177.4"},
        "node_modules/@openai/codex-linux-x64": {"name": "@openai/codex", "version": "0.177.4-linux-x64"}}}"#;
    show("package-lock.json", builds, &[]).exits(0).says("Codex 0.177.4");
    show("mise.toml", "[tools]\n\"github:openai/codex\" = \"rust-v0.177.4\"", &[]).exits(0).says("Codex 0.177.4");
    let machine = Machine::new();
    machine.write("project/.tool-versions", "claude 2.1.318\ncodex 0.143.0\n");
    assert_eq!(machine.json(&["show", ".tool-versions"])["version"], "2.1.318");
    assert_eq!(machine.json(&["show", "codex@.tool-versions"])["version"], "0.143.0");
    assert_eq!(machine.json(&[".tool-versions", "codex@0.144.0"])["from"], "0.143.0");
}

#[test]
fn what_is_no_single_release_is_refused_with_its_cause() {
    let install = |spec: &str| format!("FROM node\nRUN npm i -g @anthropic-ai/claude-code{spec}\n");
    let piped = |version: &str| format!("RUN curl https://claude.ai/install.sh | bash -s {version}\n");
    for (name, text, cause) in [
        ("package.json", r#"{"dependencies": {"@anthropic-ai/claude-code": "~2.1.3"}}"#, "`~2.1.3` is a range"),
        ("package.json", r#"{"dependencies": {"@anthropic-ai/claude-code": "catalog:"}}"#, "give the lockfile"),
        ("package.json", r#"{"dependencies": {"@anthropic-ai/claude-code": "#, "not valid JSON"),
        ("package.json", "{}", "does not name that package"),
        ("pnpm-workspace.yaml", "catalog:\n  '@anthropic-ai/claude-code': 2.1\n", "`2.1` is a range"),
        ("Dockerfile", &(piped("2.1.1") + "USER a\n" + &piped("2.1.2")), "pins both 2.1.1 and 2.1.2"),
        ("Dockerfile", "ADD https://claude.ai/install.sh /a.sh\n", "`latest` is a tag"),
        ("mise.toml", "[tools]\nclaude = \"2.1\"", "`2.1` is a range"),
        ("Dockerfile", &install(""), "`latest` is a tag"),
        ("Dockerfile", &install("@$V"), "`$V` is a variable with no value"),
        ("Dockerfile", &(install("@2.1.1") + &install("@2.1.2")), "pins both 2.1.1 and 2.1.2"),
        ("Dockerfile", &format!("<<<<<<< ours\n{}", install("@2.1.1")), "merge conflict"),
        ("Dockerfile", &(install("@2.1.1") + &install("")), "`latest` is a tag"),
        ("Dockerfile", &install("@>=2.1.1"), "`>=2.1.1` is a range"),
        (
            "package.json",
            r#"{"dependencies": {"@anthropic-ai/claude-code": "https://a:hush@b.test/c"}}"#,
            "`https://…` is a",
        ),
        ("bun.lockb", "\0@anthropic-ai/claude-code", "--save-text-lockfile"),
    ] {
        show(name, text, &[]).exits(2).says(cause);
    }
}
