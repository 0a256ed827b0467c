/// The table of modules in the architecture page is the rule: each imports only from rows below its own.
#[test]
fn imports_run_one_way() {
    let rows = include_str!("../../docs/architecture.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    let rows: Vec<Vec<_>> =
        rows.map(|cell| cell.split(['`', ',', ' ']).filter(|name| !name.is_empty()).collect()).collect();
    let row_of = |module: &str| {
        rows.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} is in no row"))
    };
    let import = regex::Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for file in walkdir::WalkDir::new("src")
        .into_iter()
        .flatten()
        .filter(|file| file.path().extension().is_some_and(|own| own == "rs"))
    {
        let (own, text) = (
            file.path().iter().nth(1).unwrap().to_str().unwrap().trim_end_matches(".rs"),
            std::fs::read_to_string(file.path()).unwrap(),
        );
        for found in import.captures_iter(&text) {
            for used in found[1].split(['{', '}', ',', ' ']).filter(|used| !used.is_empty() && *used != own) {
                assert!(row_of(used) > row_of(own), "{:?} imports {used}", file.path());
            }
        }
        assert!(
            own == "cli" || !["println!", "std::env::var"].iter().any(|call| text.contains(call)),
            "{:?}",
            file.path()
        );
    }
}
