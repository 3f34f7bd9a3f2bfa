//! Runs the commands of README.md and docs/, and checks their links. docs/developing.md explains the marks.

mod failures;
mod links;
mod page;
mod sandbox;
mod shell;

use std::{env, fs, sync::Mutex, thread};

use crate::{page::Step, sandbox::Sandbox};

/// The pages, relative to the checkout.
fn pages() -> Vec<String> {
    let mut pages = vec!["README.md".to_owned()];
    let mut folders = vec!["docs".to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(testkit::path(&folder)).unwrap().map(Result::unwrap) {
            let path = format!("{folder}/{}", entry.file_name().display());
            if entry.path().is_dir() {
                folders.push(path);
            } else if path.ends_with(".md") {
                pages.push(path);
            }
        }
    }
    pages.sort();
    pages
}

/// Runs a page from top to bottom, and returns what went wrong, each as `LINE: cause`.
fn problems_of(markdown: &str) -> Vec<String> {
    let steps = match page::steps(markdown) {
        Ok(steps) if steps.is_empty() => return Vec::new(),
        Ok(steps) => steps,
        Err(problem) => return vec![problem],
    };
    let (mut sandbox, mut problems) = (Sandbox::new(), Vec::new());
    for step in steps {
        match step {
            Step::Write { name, contents } => sandbox.write(&name, &contents),
            Step::Run(block) => problems.extend(shell::run(&block, &mut sandbox).err()),
        }
    }
    problems
}

#[test]
fn the_commands_of_the_manual_do_what_it_shows() {
    let mut pages = pages();
    if let Ok(only) = env::var("PAGE") {
        pages.retain(|page| page.trim_start_matches("docs/").trim_end_matches(".md") == only);
        assert!(!pages.is_empty(), "PAGE={only} names no page: try README, or lint");
    }
    let (queue, problems) = (Mutex::new(pages.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    // Much of a page's time is spent waiting for its API server.
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while let Some(page) = next() {
                    let found = problems_of(&testkit::read(page));
                    problems.lock().unwrap().extend(found.iter().map(|it| format!("{page}:{it}")));
                }
            });
        }
    });
    let problems = problems.into_inner().unwrap();
    assert!(problems.is_empty(), "\n{}", problems.join("\n\n"));
}
