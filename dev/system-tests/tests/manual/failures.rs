//! The test of the manual must fail on a page that has rotted.

use testkit::assert_mentions;

use crate::problems_of;

fn block(marks: &[&str], language: &str, text: &str) -> String {
    let marks: String = marks.iter().map(|mark| format!("<!-- test: {mark} -->\n")).collect();
    format!("{marks}```{language}\n{text}\n```\n\n")
}

fn sh(marks: &[&str], script: &str) -> String {
    block(marks, "sh", script)
}

#[test]
fn a_manual_page_fails_with_the_line_and_the_cause() {
    for (page, cause) in [
        (sh(&[], "false\ntrue"), "1: `false` exited 1, not 0"),
        (sh(&[], "false |\n  cat"), "exited 1, not 0"),
        (sh(&["exit 1"], "false\ntrue"), "2: `true` exited 0, not 1"),
        (sh(&["exit 0 1"], "true"), "`exit` needs"),
        (sh(&[], "echo \"$REGISTRY\""), "unbound variable"),
        (sh(&[], "ownerrefs kinds"), "exited 2"),
        (sh(&[], "make test"), "would take minutes"),
        (sh(&[], "echo 'open"), "bash cannot parse"),
        (sh(&["setup false"], "true"), "its setup failed"),
        (sh(&[], "echo a b") + &block(&[], "text", "b ... a"), "5: this is not in the output"),
        (sh(&["setup echo a"], "true") + &block(&[], "text", "a"), "not in the output"),
        (sh(&[], "echo a") + &sh(&["skip slow"], "b") + &block(&[], "text", "a"), "no command"),
        (sh(&["skip"], "true"), "needs a reason"),
        (sh(&["skip `true`"], "true"), "needs a reason"),
        (sh(&["skip `gone` slow"], "true"), "no command starts with"),
        (sh(&["clutser"], "true"), "is not a mark"),
        (block(&["exit 1"], "yaml", "a: b"), "do not fit"),
        (block(&[], "console", "$ true"), "is not run"),
        ("    true\n".into(), "is not run"),
        (format!("<!-- test: skip slow -->\nProse.\n\n{}", sh(&[], "false")), "directly above"),
    ] {
        assert_mentions(&problems_of(&page).concat(), &[cause]);
    }
}

#[test]
fn a_manual_page_keeps_its_files_outside_the_checkout() {
    let script =
        "# a comment\ncat a.yaml - <<END |\nc: d\nEND\n  tee \\\n  b.yaml\nslow one\nfalse";
    let page = [
        block(&["file new/a.yaml"], "yaml", "a: b"),
        sh(&["setup cd new", "skip `slow` it is slow", "exit 0 1"], script),
        sh(&[], "cat new/b.yaml"),
        block(&[], "text", "a: ... c:\n  d"),
    ];
    assert_eq!(problems_of(&page.concat()), [""; 0]);
    assert!(!testkit::path("new").exists());
}
