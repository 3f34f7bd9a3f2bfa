//! The end of each command's `--help`.

pub const ALL: &str = "\
Examples:
  # Find the RBAC rules that the operator in this repository lacks
  ownerrefs lint .

  # Preview a deletion
  ownerrefs impact deployment/web -n shop

  # Find out why a deletion is stuck, and what to do
  ownerrefs audit namespace/shop

  # See whether the volumes are safe
  ownerrefs guard status

Exit status: 0 admitted or clean, 1 refused or findings, 2 could not run";

pub const CHECK: &str = "\
Examples:
  # Ask the current cluster whether an operator may create this object
  ownerrefs check service.yaml --as system:serviceaccount:db:operator

  # Judge an update by the RBAC and CRDs in a folder, with no cluster
  ownerrefs check new.yaml --old old.yaml --as system:serviceaccount:db:operator --from config/

  # Find the old owner UIDs in an export before you apply it
  ownerrefs check export.yaml --as jane

  # Write the files for trying the same request with kwctl
  ownerrefs check service.yaml --as jane --write-request request.json --write-replay replay.yml";

pub const LINT: &str = "\
Examples:
  # Judge the manifests, charts and source of a repository
  ownerrefs lint .

  # Print the roles that the accounts of the current cluster lack
  ownerrefs lint --live -o rbac

  # Find the writes in an audit log that would be refused
  ownerrefs lint --live --audit-log audit.log";

pub const AUDIT: &str = "\
Examples:
  # Find what holds one deletion up, and the next step
  ownerrefs audit namespace/shop

  # For an alert: wrong references, and deletions that have taken over 15 minutes
  ownerrefs audit -A --older-than 15m -o json

  # Examine a dump from `kubectl get -o yaml --show-managed-fields`
  ownerrefs audit --from dump.yaml";

pub const IMPACT: &str = "\
Examples:
  # See what goes with a CRD, down to the volumes
  ownerrefs impact crd/databases.example.com

  # See what uninstalling a Helm release would take
  helm get manifest db -n shop | ownerrefs impact -f - -n shop --deleted-by helm

  # See what Flux would prune once a change is merged
  ownerrefs impact -f old.yaml --keep new.yaml --deleted-by flux

  # See what would be left behind
  ownerrefs impact deploy/web -n shop --cascade orphan

  # List the deleted and orphaned objects of a dump, for a script
  ownerrefs impact namespace/shop --from dump.yaml -o json

Exit status: 1 if something would be lost or broken, the deletion could hang, or the answer is incomplete";

pub const GUARD: &str = "\
Examples:
  # See whether the volumes of one namespace are safe
  ownerrefs guard status -n shop --list

  # See what it takes to make the kept objects safe
  ownerrefs guard keep --dry-run

Exit status: 1 if something is being kept that is not safe without the guard, 2 if that is not known";

pub const KINDS: &str = "\
Examples:
  # Write Helm values for the current cluster
  ownerrefs kinds > kinds.yaml

  # Fail a CI job if a new kind is missing from those values
  ownerrefs kinds --check kinds.yaml

  # Take the kinds from CRD files instead
  ownerrefs kinds --from config/crd";

pub const COMPLETIONS: &str = "\
Examples:
  # Load the completions into this shell
  source <(ownerrefs completions bash)

  # Install them for fish
  ownerrefs completions fish > ~/.config/fish/completions/ownerrefs.fish";

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::arguments::Arguments;

    #[test]
    fn each_command_has_examples_that_parse() {
        let root = Arguments::command();
        for command in root.get_subcommands().chain([&root]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let lines = help.lines().filter(|line| !line.contains('#'));
            let examples: Vec<_> =
                lines.filter_map(|line| Some(&line[line.find("ownerrefs ")?..])).collect();
            assert!(!examples.is_empty(), "{}", command.get_name());
            for example in examples {
                let words = example.split(['>', ')']).next().unwrap().split_whitespace();
                assert!(Arguments::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
