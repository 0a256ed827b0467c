//! A scratch machine for agentdiff to run on: its own home, PATH and system root.
#![allow(dead_code, reason = "each suite uses its own part")]

use rayon::prelude::*;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub struct Machine {
    folder: tempfile::TempDir,
    pub variables: BTreeMap<String, String>,
    pub executable: PathBuf,
    /// Given to every command.
    pub options: Vec<String>,
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub errors: String,
}

impl Machine {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("a test 测试 ").tempdir().unwrap();
        let mut machine = Self {
            folder,
            variables: BTreeMap::new(),
            executable: env!("CARGO_BIN_EXE_agentdiff").into(),
            options: Vec::new(),
        };
        let folders = [
            ("HOME", "home"),
            ("USERPROFILE", "home"),
            ("PATH", "bin"),
            ("AGENTDIFF_ROOT", "root"),
            ("TMPDIR", "tmp"),
            ("PWD", "project"),
        ];
        for (name, folder) in folders {
            std::fs::create_dir_all(machine.path(folder)).unwrap();
            machine.set(name, &machine.at(folder));
        }
        machine.set("AGENTDIFF_NOTES", "off");
        // Nothing listens there, so a test that forgets its mock reaches no one.
        machine.set("AGENTDIFF_DOWNLOADS", "http://127.0.0.1:1");
        machine.variables.extend(std::env::vars().filter(|(name, _)| name.eq_ignore_ascii_case("SystemRoot")));
        machine
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn path(&self, inside: &str) -> PathBuf {
        dunce::canonicalize(self.folder.path()).unwrap().join(inside)
    }

    pub fn at(&self, inside: &str) -> String {
        self.path(inside).display().to_string()
    }

    /// Writes a file that can be executed, and returns its path.
    pub fn write(&self, inside: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(inside);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = std::fs::remove_file(&path);
        std::io::Write::write_all(&mut agentdiff::bundle::create_program(&path).unwrap(), contents.as_ref()).unwrap();
        self.at(inside)
    }

    pub fn read(&self, inside: &str) -> String {
        std::fs::read_to_string(self.path(inside)).unwrap()
    }

    /// Every file under a folder.
    pub fn files(&self, inside: &str) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.path(inside)).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
    }

    #[cfg(unix)]
    pub fn link(&self, inside: &str, target: impl AsRef<std::path::Path>) {
        std::fs::create_dir_all(self.path(inside).parent().unwrap()).unwrap();
        let _ = std::fs::remove_file(self.path(inside));
        std::os::unix::fs::symlink(target, self.path(inside)).unwrap();
    }

    /// Commits these files of the project on a branch, which starts from the one in use if it is new.
    #[cfg(unix)]
    pub fn commit(&self, branch: &str, files: &[(&str, &str)]) {
        self.link("bin/git", which::which("git").unwrap());
        let git = |arguments: &[&str]| {
            let mut git = Command::new(self.path("bin/git"));
            git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments);
            git.env_clear().envs(&self.variables).current_dir(self.path("project")).output().unwrap().status.success()
        };
        assert!(git(&["init"]) && (git(&["switch", branch]) || git(&["switch", "--create", branch])));
        files.iter().for_each(|(name, text)| drop(self.write(&format!("project/{name}"), text)));
        assert!(git(&["add", "--all"]) && git(&["commit", "--message", "A change"]));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.executable);
        command.args(arguments).args(&self.options).env_clear().envs(&self.variables).current_dir(self.path("project"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(arguments).spawn().unwrap())
    }

    pub fn run_with_input(&self, arguments: &[&str], input: impl ToString) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let _ = std::io::Write::write_all(&mut child.stdin.take().unwrap(), input.to_string().as_bytes());
        Ran::of(child)
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--format", "json"]].concat()).exits(0).json()
    }
}

impl Ran {
    pub fn of(child: std::process::Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap_or(-1), out: text(output.stdout), errors: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.errors);
        self
    }

    /// On either stream, wherever lines were wrapped.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let all = format!("{} {}", self.out, self.errors).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(all.contains(words), "no `{words}` in: {all}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

/// The change of `key` in a diff or a log.
#[track_caller]
pub fn change<'d>(diff: &'d Value, key: &str) -> &'d Value {
    let found = diff["changes"].as_array().unwrap().iter().find(|change| change["key"] == key);
    found.unwrap_or_else(|| panic!("{key} did not change"))
}

/// The named fields of each item, as text.
pub fn columns(items: &Value, fields: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| {
            fields
                .iter()
                .map(|field| text(item.get(field).unwrap_or_else(|| panic!("no {field} in {item}"))))
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect()
}

pub fn eventually(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn ask(program: &str, arguments: &[&str]) -> String {
    String::from_utf8(std::process::Command::new(program).args(arguments).output().expect(program).stdout)
        .unwrap()
        .trim()
        .to_owned()
}

/// The real Node.js, behind any version manager's shim.
pub fn node() -> &'static str {
    static NODE: LazyLock<String> = LazyLock::new(|| ask("node", &["-p", "process.execPath"]));
    &NODE
}

/// Each file of the shipped history, oldest first.
pub fn shipped_files() -> Vec<agentdiff::facts::Snapshot> {
    let files = agentdiff::store::versioned_files("snapshots".as_ref(), "json").unwrap();
    files.par_iter().map(|(_, path)| agentdiff::store::read_snapshot(path).unwrap()).collect()
}
