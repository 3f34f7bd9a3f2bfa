//! Splits source into words, strings and punctuation, and drops its comments.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Syntax {
    /// Java, Kotlin, Scala, C#, JavaScript and TypeScript.
    Braces,
    Rust,
    Python,
    /// YAML or JSON, which may be a template. Its quotes are ignored.
    Data,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Word,
    /// The contents of a string.
    Text,
    /// One character of punctuation.
    Mark,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub line: usize,
    pub column: usize,
    /// Whether it is part of YAML or JSON, where a bare word is a string.
    pub is_data: bool,
}

pub fn tokenize(source: &str, syntax: Syntax) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    scan(source, syntax, 1, &mut tokens);
    tokens
}

fn scan<'a>(mut rest: &'a str, syntax: Syntax, mut line: usize, tokens: &mut Vec<Token<'a>>) {
    let (is_data, mut column) = (syntax == Syntax::Data, 0);
    while let Some(first) = rest.chars().next() {
        let token = |class, text| Token { class, text, line, column, is_data };
        let length = if first.is_whitespace() || (is_data && "\"'\\".contains(first)) {
            first.len_utf8()
        } else if let Some(length) = comment(rest, first, syntax) {
            length
        } else if let Some((text, length)) = string(rest, first, syntax) {
            let is_docstring = syntax == Syntax::Python
                && tokens.last().is_none_or(|it| it.line < line && !"(,=+".contains(it.text));
            // A manifest may be written out in a string.
            if text.contains("blockOwnerDeletion") && text.contains("uid") && !is_docstring {
                scan(text, Syntax::Data, line, tokens);
            } else {
                tokens.push(token(Class::Text, text));
            }
            length
        } else if is_in_word(first) {
            let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
            tokens.push(token(Class::Word, &rest[..length]));
            length
        } else {
            tokens.push(token(Class::Mark, &rest[..first.len_utf8()]));
            first.len_utf8()
        };
        for byte in &rest.as_bytes()[..length] {
            (line, column) = if *byte == b'\n' { (line + 1, 0) } else { (line, column + 1) };
        }
        rest = &rest[length..];
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of the comment that `rest` starts with.
fn comment(rest: &str, first: char, syntax: Syntax) -> Option<usize> {
    let end = match (first, syntax) {
        ('#', Syntax::Python | Syntax::Data) => "\n",
        ('{', Syntax::Data) if rest.starts_with("{#") => "#}",
        ('/', Syntax::Braces | Syntax::Rust) if rest.starts_with("//") => "\n",
        ('/', Syntax::Braces | Syntax::Rust) if rest.starts_with("/*") => "*/",
        _ => return None,
    };
    Some(rest.find(end).map_or(rest.len(), |at| at + end.len()))
}

/// The contents of the string that `rest` starts with, and its length with the quotes.
fn string(rest: &str, first: char, syntax: Syntax) -> Option<(&str, usize)> {
    let (quote, spans_lines) = match (first, syntax) {
        ('r', Syntax::Rust) => return raw_string(rest),
        ('"', Syntax::Rust) => ("\"", true),
        // This is a lifetime.
        ('\'', Syntax::Rust) if !rest.starts_with("'\\") && rest.chars().nth(2) != Some('\'') => {
            return None;
        }
        ('"', _) if rest.starts_with("\"\"\"") => ("\"\"\"", true),
        ('\'', Syntax::Python) if rest.starts_with("'''") => (&rest[..3], true),
        ('`', Syntax::Braces) => ("`", true),
        ('"' | '\'', _) => (&rest[..1], false),
        _ => return None,
    };
    let inside = &rest[quote.len()..];
    let mut characters = inside.char_indices();
    while let Some((at, c)) = characters.next() {
        match c {
            '\\' => _ = characters.next(),
            // A stray quote, as in a regular expression, spoils only its own line.
            '\n' if !spans_lines => return Some((&inside[..at], quote.len() + at)),
            _ if c == first && inside[at..].starts_with(quote) => {
                return Some((&inside[..at], at + 2 * quote.len()));
            }
            _ => {}
        }
    }
    Some((inside, rest.len()))
}

/// Rust's `r#"…"#`.
fn raw_string(rest: &str) -> Option<(&str, usize)> {
    let quoted = rest[1..].trim_start_matches('#');
    let inside = quoted.strip_prefix('"')?;
    let end = format!("\"{}", &rest[1..rest.len() - quoted.len()]);
    let length = inside.find(&end).unwrap_or(inside.len());
    Some((&inside[..length], rest.len().min(rest.len() - inside.len() + length + end.len())))
}
