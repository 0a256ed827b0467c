//! A label and a value as a small image.

use super::Line;

/// A self-contained SVG. Each text is fitted to its box, so no font need be measured.
pub fn badge(label: &str, value: &str, title: &str) -> String {
    let [left, right] = [label, value].map(|text| text.chars().count() * 13 / 2 + 14);
    let [label, value, title] = [label, value, title].map(Line::html_text);
    let text = |text: &str, start: usize, width: usize| {
        format!(
            r#"<text x="{}" y="14" textLength="{}" lengthAdjust="spacingAndGlyphs">{text}</text>"#,
            start + 7,
            width - 14
        )
    };
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="20" role="img" aria-label="{label}: {value}"><title>{title}</title><rect width="100%" height="20" rx="3" fill="#1d5fa8"/><path d="M3 0H{left}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3" fill="#3d4450"/><g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">{}{}</g></svg>"##,
        left + right,
        text(&label, 0, left),
        text(&value, left, right),
    ) + "\n"
}
