//! Reads a page's code blocks, and the marks above them.

use std::mem::take;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

/// The languages of blocks that hold neither commands nor their output.
const DATA: [&str; 5] = ["go", "js", "json", "rust", "yaml"];

pub enum Step {
    Write { name: String, contents: String },
    Run(Block),
}

/// An `sh` block, with what its marks say.
#[derive(Default)]
pub struct Block {
    pub line: usize,
    pub script: String,
    /// Hidden commands that run first.
    pub setup: Vec<String>,
    /// Commands that start with one of these are not run.
    pub skipped: Vec<String>,
    /// One for each command that runs, or one for all. None means 0.
    pub statuses: Vec<i32>,
    /// The manifests to create in the page's cluster, if the block has a cluster.
    pub cluster: Option<Vec<String>>,
    pub has_controllers: bool,
    pub has_registry: bool,
    /// The `text` blocks below it, each with its line.
    pub shown: Vec<(usize, String)>,
}

/// A code block as it is written.
#[derive(Default)]
struct Fence {
    line: usize,
    language: String,
    text: String,
    /// Each as its first word and the rest.
    marks: Vec<(String, String)>,
}

/// What to do for a page, or the first block or mark that makes no sense.
pub fn steps(markdown: &str) -> Result<Vec<Step>, String> {
    let mut steps = Vec::new();
    // The step whose output a `text` block shows.
    let mut last_run = None;
    for Fence { line, language, text, marks } in fences(markdown)? {
        let marks: Vec<_> = marks.iter().map(|(word, rest)| (&**word, &**rest)).collect();
        match (&*language, &marks[..]) {
            (_, [("skip", reason)]) if !reason.is_empty() && !reason.starts_with('`') => {
                last_run = last_run.filter(|_| language != "sh");
            }
            ("sh", _) => {
                let mut block = Block { line, script: text, ..Block::default() };
                for (word, rest) in marks {
                    block.mark(word, rest).map_err(|cause| format!("{line}: {cause}"))?;
                }
                last_run = Some(steps.len());
                steps.push(Step::Run(block));
            }
            ("text", []) => match last_run.map(|index| &mut steps[index]) {
                Some(Step::Run(block)) => block.shown.push((line, text)),
                _ => return Err(format!("{line}: no command that runs is above this output")),
            },
            (data, []) if DATA.contains(&data) => {}
            (data, [("file", name)]) if DATA.contains(&data) && !name.is_empty() => {
                steps.push(Step::Write { name: (*name).into(), contents: text });
            }
            (_, []) => {
                return Err(format!(
                    "{line}: this block is not run: make it sh, text or one of {DATA:?}, or skip it with a reason"
                ));
            }
            _ => return Err(format!("{line}: these marks do not fit a {language:?} block")),
        }
    }
    Ok(steps)
}

impl Block {
    fn mark(&mut self, word: &str, rest: &str) -> Result<(), String> {
        let words = rest.split_whitespace();
        match word {
            "cluster" | "controllers" => {
                self.cluster.get_or_insert_default().extend(words.map(Into::into));
                self.has_controllers |= word == "controllers";
            }
            "registry" if rest.is_empty() => self.has_registry = true,
            "setup" if !rest.is_empty() => self.setup.push(rest.into()),
            "exit" if !rest.is_empty() => {
                let statuses: Result<_, _> = words.map(str::parse).collect();
                self.statuses = statuses.map_err(|_| "`exit` takes numbers")?;
            }
            "skip" => {
                let (start, _reason) = (rest.strip_prefix('`').and_then(|it| it.split_once("` ")))
                    .ok_or("`skip` needs a reason, and stands alone unless it quotes a command")?;
                self.skipped.push(start.into());
            }
            _ => return Err(format!("`{word} {rest}` is not a mark for an sh block")),
        }
        Ok(())
    }
}

fn fences(markdown: &str) -> Result<Vec<Fence>, String> {
    let (mut fences, mut marks, mut open) = (Vec::new(), Vec::new(), None::<Fence>);
    let line_at = |offset: usize| markdown[..offset].matches('\n').count() + 1;
    let mut last_mark = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match (event, &mut open) {
            (Event::Text(text), Some(fence)) => fence.text += &text,
            (Event::End(TagEnd::CodeBlock), _) => fences.extend(open.take()),
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                let language = match kind {
                    CodeBlockKind::Fenced(language) => language.to_string(),
                    CodeBlockKind::Indented => String::new(),
                };
                let (line, marks) = (line_at(range.start), take(&mut marks));
                open = Some(Fence { line, language, marks, ..Fence::default() });
            }
            (Event::Html(html) | Event::InlineHtml(html), _) => {
                let Some(mark) = html.trim().strip_prefix("<!-- test:") else { continue };
                last_mark = line_at(range.start);
                let mark = mark.strip_suffix("-->").map(str::trim);
                let mark = mark.ok_or(format!("{last_mark}: a mark must fill one line"))?;
                let (word, rest) = mark.split_once(' ').unwrap_or((mark, ""));
                marks.push((word.to_owned(), rest.trim().to_owned()));
            }
            (Event::Start(Tag::HtmlBlock) | Event::End(TagEnd::HtmlBlock), _) => {}
            _ if marks.is_empty() => {}
            _ => break,
        }
    }
    if marks.is_empty() {
        Ok(fences)
    } else {
        Err(format!("{last_mark}: a mark must stand directly above a code block"))
    }
}
