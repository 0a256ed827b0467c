//! The rules of the architecture page.

use std::path::PathBuf;

/// Each file of the source, with its module and its text.
fn source() -> Vec<(PathBuf, String, String)> {
    let files = walkdir::WalkDir::new("src").into_iter().map(|file| file.unwrap().into_path());
    let read = |path: PathBuf| {
        let module = path.iter().nth(1).unwrap().to_str().unwrap().trim_end_matches(".rs").to_owned();
        let text = std::fs::read_to_string(&path).unwrap();
        (path, module, text)
    };
    files.filter(|path| path.is_file() && !path.ends_with("src/lib.rs")).map(read).collect()
}

/// The table of modules in the architecture page is the rule: each imports only from rows below its own.
#[test]
fn imports_run_one_way() {
    let page = include_str!("../../docs/architecture.md");
    let cells = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    let rows: Vec<Vec<_>> = cells.map(|cell| cell.split(['`', ',', ' ']).collect()).collect();
    let row_of = |module: &str| {
        rows.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} is in no row"))
    };
    let import = regex::Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for (path, module, text) in source() {
        for found in import.captures_iter(&text) {
            for used in found[1].split(['{', '}', ',', ' ']).filter(|used| !used.is_empty() && *used != module) {
                assert!(row_of(used) > row_of(&module), "{path:?} imports {used}");
            }
        }
    }
}

#[test]
fn only_the_command_line_prints_or_reads_the_environment() {
    for (path, module, text) in source() {
        assert!(module == "cli" || !text.contains("println!") && !text.contains("std::env::var"), "{path:?}");
    }
}

/// The command line chooses the vendor, and its help has examples.
#[test]
fn no_shared_folder_names_a_vendor() {
    let names = regex::Regex::new("(?i)claude|anthropic|haiku|sonnet|opus|fable|tengu|codex|openai").unwrap();
    for (path, module, text) in source() {
        let found = names.find(&text).filter(|_| !["claude", "codex", "cli"].contains(&module.as_str()));
        assert_eq!(found.map(|found| found.as_str()), None, "{path:?}");
    }
}
