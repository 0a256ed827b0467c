//! Keeps text from a release or a user from acting on whatever shows it.

/// It can move the cursor, change colours, break a line or reorder what is around it.
fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text with each unsafe character spelt out, and with no command that a CI log would obey in mid-line.
pub fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unsafe(letter) {
            safe.extend(letter.escape_default());
        } else {
            if letter == '[' && (safe.ends_with("##") || safe.ends_with("##vso")) {
                safe.push('\\');
            }
            safe.push(letter);
        }
    }
    safe
}

/// JSON or TOML with the same meaning, in which each unsafe character is an escape. Line ends stay.
pub fn escaped_data(data: String) -> String {
    let needs_escape = |letter: char| letter != '\n' && is_unsafe(letter);
    if data.is_ascii() && !data.contains('\u{7f}') {
        return data;
    }
    let mut safe = String::with_capacity(data.len());
    for letter in data.chars() {
        match needs_escape(letter) {
            true => safe += &format!("\\u{:04x}", u32::from(letter)),
            false => safe.push(letter),
        }
    }
    safe
}

/// Whole output in which no line begins with `::`, which GitHub Actions obeys even after spaces.
pub fn without_commands(output: String) -> String {
    if !output.contains("::") {
        return output;
    }
    let disarm = |line: &str| match anstream::adapter::strip_str(line).to_string().trim_start().starts_with("::") {
        true => line.replacen(':', "\\:", 1),
        false => line.to_owned(),
    };
    output.split_inclusive('\n').map(disarm).collect()
}
