//! Made-up releases in each form that a real one takes.

/// Modules in the manner of a split bundle. Each `§name§` is an identifier that a minifier may rename.
pub const MODULES: [(&str, &str); 4] = [
    (
        "cli",
        r#"// Claude Code, by Anthropic: a fixture.
// Version: VERSION
import{§scout§ as §a§,§env§}from"/$bunfs/root/agents.js";import{§flag§}from"/$bunfs/root/names.js";
var §depth§=3,§wide§=10*2;
function §maxDepth§(){let §v§=§env§.CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH;if(§v§!==void 0)return §v§;return §flag§("tengu_tall_tree",§depth§)}
function §maxWide§(){return §env§.CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS??§wide§}
function §fallback§(){let §v§=process.env.CLAUDE_CODE_SUBAGENT_MODEL;return §v§&&§v§!=="inherit"?§v§:"inherit"}
function §resolve§(§v§,§parent§){if(§v§.agentType!==§a§.agentType)return §v§.model;if(§env§.CLAUDE_CODE_NO_CAP)return"inherit";return §parent§.big()?{cap:"opus"}:"inherit"}
function §timeout§(§wide§){return parseInt(process.env.CLAUDE_WAIT_MS||"",10)||§wide§}
var §main§={agentType:"main"},§style§={name:"Terse",source:"built-in"},§urls§={CLAUDE_HOME_URL:"https://example.test"};
§urls§.CLAUDE_HOME_URL;process.env.CLAUDE_ONLY_WRITTEN="1";var §key§="CLAUDE_BY_CONSTANT",{CLAUDE_TAKEN:§taken§}=process.env;process.env[§key§];var §doc§="set process.env.CLAUDE_IN_PROSE first";"#,
    ),
    (
        "agents.js",
        r#"import{§read§,§writers§,§flag§}from"/$bunfs/root/names.js";
var §env§=new Proxy({},{}),§scout§,§once§=(§f§)=>§f§;
var §init§=§once§(()=>{§scout§={agentType:"Scout",whenToUse:"To look",disallowedTools:[...§writers§,"Ask"],tools:[§read§],source:"built-in",model:"MODEL",getSystemPrompt:()=>`Look with ${§read§} at ${Date.now()}.`}});
var §shared§={source:"built-in",maxTurns:2e2},§name§="Planner";
var §planner§={...§shared§,agentType:§name§,whenToUse:"To plan",tools:§scout§.tools,brandNew:{deep:[!0]}};
var §fetcher§={agentType:"fetcher",whenToUse:"To fetch",source:"built-in",get model(){return globalThis.ready()&&§flag§("tengu_quick_bird",!0)?"haiku":"inherit"}};
export{§scout§,§env§};"#,
    ),
    (
        "names.js",
        r#"var §read§="Read",§writers§=["Edit","Write"];function §flag§(§v§,§f§){return remote[§v§]??§f§}export{§read§,§writers§,§flag§};"#,
    ),
    (
        "catalog.js",
        r#"var §catalog§={pricing_tiers:{small:{input:1,output:5,cache_read:0.1,cache_write_5m:1.25}},
models:[{id:"claude-haiku-9",provider_ids:{first_party:"claude-haiku-9-20300101",bedrock:"us.claude-haiku-9"},pricing:"small",capabilities:["effort"],context:{window:2e5},max_output_tokens:{default:8000}}],
aliases:{haiku:{default:"claude-haiku-9",per_provider:{}}}};function §effort§(§v§){return §v§?.default_effort??"high"}"#,
    ),
];

pub fn modules(version: &str, model: &str, rename: impl Fn(&str) -> String) -> Vec<(String, String)> {
    let text = |source: &str| {
        source
            .split('§')
            .enumerate()
            .map(|(index, part)| if index % 2 == 1 { rename(part) } else { part.into() })
            .collect::<String>()
    };
    let fill = |source| {
        text(source).replace(": VERSION", &format!(": {version}")).replace("\"MODEL\"", &format!("\"{model}\""))
    };
    MODULES.iter().map(|(name, source)| (format!("/$bunfs/root/{name}"), fill(source))).collect()
}

/// A single-file release with one agent.
pub fn script(version: &str, agent: &str, model: &str) -> String {
    format!(
        "#!/usr/bin/env node\nvar b={{PACKAGE_URL:\"@anthropic-ai/claude-code\",VERSION:\"{version}\"}},o=\"--output-format\";\n\
         var a={{agentType:{agent:?},whenToUse:\"To look\",tools:[\"*\"],source:\"built-in\",model:{model:?}}};\n"
    )
}

fn words(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|value| (*value as u32).to_le_bytes()).collect()
}

/// Bun's module graph, with rows of 52 or 36 bytes.
pub fn payload(modules: &[(String, String)], row_size: usize) -> Vec<u8> {
    payload_after(b"claude-cli/9.9.9 (external".to_vec(), modules, row_size)
}

fn payload_after(mut data: Vec<u8>, modules: &[(String, String)], row_size: usize) -> Vec<u8> {
    let mut table = Vec::new();
    for (name, source) in modules {
        let mut row = words(&[data.len(), name.len(), data.len() + name.len(), source.len()]);
        row.resize(row_size, 0);
        row[row_size - 3] = 1;
        table.extend(row);
        data.extend([name.as_bytes(), source.as_bytes()].concat());
    }
    let record = words(&[data.len() + table.len(), 0, data.len(), table.len(), 0, 0, 0, 0]);
    [&data, &table, &record, &b"\n---- Bun! ----\n"[..]].concat()
}

fn patched(size: usize, patches: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    patches.iter().for_each(|(at, patch)| bytes[*at..at + patch.len()].copy_from_slice(patch));
    bytes
}

/// For a processor that no host has, so that it is never run. The payload is appended, as older Bun does.
pub fn elf(payload: &[u8]) -> Vec<u8> {
    [&patched(64, &[(0, b"\x7fELF\x02\x01\x01"), (16, &[2, 0, 43, 0, 1]), (52, &[64])]), payload, &[0; 8]].concat()
}

pub fn mach_o(payload: &[u8]) -> Vec<u8> {
    let header = words(&[0xfeed_facf, 0x0100_0012, 0, 2, 1, 72, 0, 0, 0x19, 72]);
    [&patched(104, &[(0, &header), (40, b"__RENAMED"), (72, &words(&[104, 0, payload.len()]))]), payload, &[0; 200_000]]
        .concat()
}

pub fn pe(payload: &[u8]) -> Vec<u8> {
    let section = words(&[payload.len(), 0x1000, payload.len(), 512]);
    let patches: [(usize, &[u8]); 7] = [
        (0, b"MZ"),
        (60, &[64]),
        (64, b"PE\0\0\x64\x50\x01"),
        (84, &[112]),
        (88, b"\x0b\x02"),
        (200, b".bun"),
        (208, &section),
    ];
    [&patched(512, &patches), payload, &[0; 200_000]].concat()
}

pub fn executable(version: &str, model: &str) -> Vec<u8> {
    elf(&payload(&modules(version, model, |name| format!("_{name}")), 52))
}

/// Release 9.9.9, whose modules have no source.
pub fn compiled() -> Vec<u8> {
    elf(&payload(&[("/$bunfs/root/cli".into(), String::new())], 52))
}

/// The two forms of a compiled release's string table.
#[derive(Clone, Copy)]
pub enum Table {
    Resident,
    Packed,
}

/// A compiled release whose table has `strings` and a hundred variables more. `text` is in the pool only.
pub fn compiled_with(version: &str, form: Table, strings: &[&str], text: &str) -> Vec<u8> {
    let (mut pool, mut records) = (format!("claude-cli/{version} (external").into_bytes(), Vec::new());
    let usual = (0..100).map(|number| format!("CLAUDE_CODE_USUAL_{}", number * number));
    for string in usual.chain(strings.iter().map(ToString::to_string)) {
        records.extend(match form {
            Table::Resident => words(&[1, string.len(), 0x40_0000 + pool.len(), 0, 0x1234_569c, 0]),
            Table::Packed => words(&[(pool.len() + 7) << 8 | string.len(), 0x1212_3456]),
        });
        pool.extend(string.bytes());
    }
    pool.extend(text.bytes());
    pool.resize(pool.len().next_multiple_of(8) + 8, 0xff);
    elf(&payload_after([pool, records].concat(), &[("/$bunfs/root/cli".into(), String::new())], 52))
}

/// Names are written as they are, so that a hostile one can be made.
pub fn tarball(files: &[(&str, tar::EntryType, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (name, kind, contents) in files {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        let contents = if kind.is_symlink() {
            header.set_link_name_literal(contents).map(|()| &[][..]).unwrap()
        } else {
            contents
        };
        header.set_size(contents.len() as u64);
        header.set_cksum();
        archive.append(&header, contents).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

pub fn package(name: &str, contents: &[u8]) -> Vec<u8> {
    tarball(&[(&format!("package/{name}"), tar::EntryType::Regular, contents)])
}
