//! Turns facts and changes into words, and words into text, Markdown or HTML.

mod badge;
pub mod document;
pub mod facts;
mod markup;
pub mod passages;
pub mod report;
pub mod story;
mod terminal;
pub mod words;

pub use badge::badge;
pub use document::{Document, Line, Style};
