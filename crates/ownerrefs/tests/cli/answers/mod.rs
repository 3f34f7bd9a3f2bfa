//! The command line's answers in every format, as snapshots. Users' scripts and code scanning depend
//! on them. `INSTA_UPDATE=always` rewrites the snapshots, so that a change shows in the diff.

use std::fmt::Write;

use crate::{Outcome, Scratch, outcome};

const INPUTS: &str = "crates/ownerrefs/tests/cli/answers/inputs";
const OPERATOR: &str = "--as system:serviceaccount:db:operator";

/// Runs `arguments` in `folder` once for each format, and compares all that the user sees.
fn assert_answers(name: &str, folder: &str, arguments: &str) {
    let scratch = Scratch::new();
    let tools = testkit::process::command("kubectl");
    let (_, path) = tools.get_envs().find(|(name, _)| *name == "PATH").unwrap();
    let mut transcript = String::new();
    for format in ["text", "json", "sarif", "rbac"] {
        let arguments = format!("{arguments} -o {format}");
        let mut command = scratch.command(&arguments);
        let Outcome { code, stdout, stderr } =
            outcome(command.current_dir(testkit::path(folder)).env("PATH", path.unwrap()));
        let stdout = match format {
            "json" => folded(&stdout, 2),
            "sarif" => folded(&stdout.replace(env!("CARGO_PKG_VERSION"), "VERSION"), 4),
            _ => stdout,
        };
        let stderr: String = stderr.lines().map(|line| format!("stderr: {line}\n")).collect();
        writeln!(transcript, "$ ownerrefs {arguments}\n{stdout}{stderr}exit {code}\n").unwrap();
    }
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, transcript);
    });
}

/// Indented JSON with one line for each value at `depth`, such as a finding. Keys keep their order.
fn folded(json: &str, depth: usize) -> String {
    let mut text = String::new();
    for line in json.lines() {
        let value = line.trim_start();
        let level = (line.len() - value.len()) / 2;
        if level > depth || (level == depth && value.starts_with(['}', ']'])) {
            text.pop();
            text += value;
        } else {
            text += line;
        }
        text.push('\n');
    }
    text
}

/// One test for each line: its name, its working folder, and its arguments.
macro_rules! answers {
    ($($name:ident in $folder:expr => $arguments:literal,)*) => {$(
        #[test]
        fn $name() {
            assert_answers(stringify!($name), $folder, &format!($arguments));
        }
    )*};
}

answers! {
    check_refused in "examples/check" => "check service.yaml {OPERATOR} --from operator.yaml",
    check_repaired in "examples/check" => "check service.yaml {OPERATOR} --from operator.yaml --settings settings.yaml",
    check_account_hint in "examples/check" => "check service.yaml --as operator --from operator.yaml",
    check_without_requester in "examples/check" => "check service.yaml --from operator.yaml",
    check_review in "examples" => "check request.json --from check/operator.yaml",
    check_second_controller in "examples/check/second-controller" => "check new.yaml --old old.yaml --from cluster.yaml --as system:serviceaccount:barn:op",
    check_owner_in_another_namespace in "examples/check/owner-in-another-namespace" => "check new.yaml --from owner.yaml --as system:serviceaccount:barn:op",
    check_bad_references in INPUTS => "check check/references.yaml --as jane --from cluster.yaml --settings check/no-rules.yaml",
    check_cluster_scoped in INPUTS => "check check/node.yaml --as jane --from cluster.yaml --settings check/no-rules.yaml",
    check_terminating_owner in INPUTS => "check check/late.yaml --as jane --from cluster.yaml",
    check_claim in INPUTS => "check check/claim.yaml --old check/old-claim.yaml --as jane --from cluster.yaml --settings check/all-rules.yaml",
    check_claim_templates in INPUTS => "check claim-templates.yaml --as jane --from cluster.yaml",

    lint_source in "examples" => "lint operator",
    lint_audit_log in "examples" => "lint operator/rbac.yaml operator/crd.yaml --audit-log audit.log",
    lint_refusals in INPUTS => "lint --audit-log lint/refusals.log",
    lint_dead_rules in INPUTS => "lint lint/dead-rules.yaml --likelihood possible",
    lint_hidden in INPUTS => "lint lint/dead-rules.yaml --likelihood certain",
    lint_two_paths in INPUTS => "lint lint/operators lint/grants",
    lint_accepts_by_group in INPUTS => "lint lint/dead-rules.yaml --config accept/other-group.yaml --likelihood possible",
    lint_with_an_entry_for_audit in INPUTS => "lint lint/grants --config accept/claim-templates.yaml",
    lint_with_an_unknown_id in INPUTS => "lint lint/grants --config accept/unknown-id.yaml",

    audit_references in INPUTS => "audit --from cluster.yaml --from references.yaml",
    audit_claim_templates in INPUTS => "audit --from claim-templates.yaml",
    audit_accepted in INPUTS => "audit --from claim-templates.yaml --config accept/claim-templates.yaml",
    audit_healthy_object in INPUTS => "audit cm/owner --from cluster.yaml",
    audit_owner_in_another_namespace in "examples/check" => "audit --from owner-in-another-namespace",
    audit_definition in "examples/deletions" => "audit --from definition-held-by-its-instances.yaml",
    audit_api_service in "examples/deletions" => "audit --from namespace-held-by-a-dead-api-service.yaml",
    audit_cycle in "examples/deletions" => "audit --from two-objects-own-each-other.yaml",
    audit_webhook in "examples/deletions" => "audit ns/barn --context prod --from webhook-left-behind-refuses-the-cure.yaml",

    impact_definition in "examples/deletions" => "impact crd/recoveries.farm.example --from what-goes-if-i-delete-this.yaml",
    impact_foreground in INPUTS => "impact cm/owner --cascade foreground --from cluster.yaml",
    impact_orphan in INPUTS => "impact configmap owner -n shop --cascade orphan --from cluster.yaml",
    impact_unknown_type in INPUTS => "impact gadget/a --from cluster.yaml",

    kinds_of_files in INPUTS => "kinds --from lint/dead-rules.yaml",
}

#[test]
fn a_released_file_of_accepted_findings_serves_both_commands() {
    let scratch = Scratch::new();
    let copy = |from: &str, to: &str| scratch.write(to, testkit::read(from));
    copy("policy-tests/released/accept.yaml", ".ownerrefs.yaml");
    copy("examples/operator/rbac.yaml", "manifests/rbac.yaml");
    copy(&format!("{INPUTS}/lint/dead-rules.yaml"), "manifests/dead-rules.yaml");
    copy("examples/operator/crd.yaml", "manifests/crd.yaml");
    copy(&format!("{INPUTS}/cluster.yaml"), "dump/cluster.yaml");
    copy(&format!("{INPUTS}/claim-templates.yaml"), "dump/set.yaml");
    for (command, accepted) in [("lint manifests", 6), ("audit --from dump", 3)] {
        let answer = scratch.run(&format!("{command} -o json"));
        let found = (answer.code, testkit::items(&answer.json()["accepted"]).len());
        assert_eq!(found, (0, accepted), "{}", answer.stdout);
    }
}
