//! Links between the pages.

use std::path::Path;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

fn events(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES)
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(markdown: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), None::<String>);
    for event in events(markdown) {
        match (event, &mut heading) {
            (Event::Start(Tag::Heading { .. }), _) => heading = Some(String::new()),
            (Event::Text(text) | Event::Code(text), Some(anchor)) => {
                let words = text.to_lowercase().replace(' ', "-");
                anchor.extend(words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)));
            }
            (Event::End(TagEnd::Heading(_)), _) => anchors.extend(heading.take()),
            _ => {}
        }
    }
    anchors
}

/// The relative links in `markdown` that lead nowhere from `page`.
fn broken(page: &str, markdown: &str) -> Vec<String> {
    let leads_somewhere = |link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target =
            if file.is_empty() { page.into() } else { Path::new(page).with_file_name(file) };
        let target = target.to_str().unwrap();
        testkit::path(target).exists()
            && (anchor.is_empty() || anchors(&testkit::read(target)).iter().any(|it| it == anchor))
    };
    let links = events(markdown).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    let broken = links.filter(|link| !link.contains("://") && !leads_somewhere(link));
    broken.map(|link| format!("{page}: {link}")).collect()
}

#[test]
fn every_link_of_the_manual_leads_to_a_file_and_a_heading() {
    let pages = crate::pages().into_iter().chain(["CHANGELOG.md", "SECURITY.md"].map(Into::into));
    let broken: Vec<_> = pages.flat_map(|page| broken(&page, &testkit::read(&page))).collect();
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_link_of_the_manual_to_a_missing_file_or_heading_is_found() {
    let markdown = "[a](rules.md#changeowners) [b](rules.md#gone) [c](gone.md) [d](../LICENSE)";
    assert_eq!(broken("docs/a.md", markdown), ["docs/a.md: rules.md#gone", "docs/a.md: gone.md"]);
}
