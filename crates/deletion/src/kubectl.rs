//! Commands for the user to paste into a shell. Nothing here runs one.

use std::fmt::{self, Write};

use owner_references_policy::{kinds::conventional_plural, text::is_unprintable};
use ownerrefs_model::{kinds::Kinds, snapshot::ObjectName};
use serde_json::{Value, json};

use crate::finalizers::Finalizer;

/// The flags that chose the cluster. A pasted command needs them to reach the same one.
#[derive(Default)]
pub struct ClusterFlags {
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
}

/// Commands that differ only in `target` can be joined into one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Command {
    pub before: String,
    pub target: String,
    pub after: String,
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}{}", self.before, self.target, self.after)
    }
}

impl Command {
    /// Runs `next` only if this succeeds.
    pub fn and(self, next: Self) -> Self {
        Self { before: format!("{self} && {}", next.before), ..next }
    }

    /// Whether the command changes nothing in the cluster.
    pub fn only_reads(&self) -> bool {
        self.before.ends_with(" get") || self.before.ends_with(" describe")
    }
}

pub struct Kubectl<'a> {
    /// With the [`ClusterFlags`].
    program: String,
    kinds: &'a Kinds,
}

impl<'a> Kubectl<'a> {
    pub fn new(ClusterFlags { kubeconfig, context }: &ClusterFlags, kinds: &'a Kinds) -> Self {
        let flags = [("kubeconfig", kubeconfig), ("context", context)].into_iter();
        let flags =
            flags.filter_map(|(flag, value)| Some(format!(" --{flag} {}", quote(value.as_ref()?))));
        Self { program: format!("kubectl{}", flags.collect::<String>()), kinds }
    }

    /// `target` is a type, or `TYPE/NAME`.
    pub fn command(&self, verb: &str, target: &str, namespace: &str, flags: &[&str]) -> Command {
        let scope = ["-n", namespace].into_iter().filter(|_| !namespace.is_empty());
        let after = scope.chain(flags.iter().copied()).map(|word| format!(" {}", quote(word)));
        // Files can hold any text as a kind, and none may be read as a flag.
        let target = quote(target.trim_start_matches('-'));
        Command { before: format!("{} {verb}", self.program), target, after: after.collect() }
    }

    pub fn on(&self, verb: &str, object: &ObjectName, flags: &[&str]) -> Command {
        let group = owner_references_policy::kinds::group_of(&object.api_version);
        let resource = self.kinds.find((group, &object.kind)).map(|served| served.full_name());
        let resource =
            resource.unwrap_or_else(|| format!("{}.{group}", conventional_plural(&object.kind)));
        self.command(verb, &format!("{resource}/{}", object.name), &object.namespace, flags)
    }

    pub fn describe(&self, object: &ObjectName) -> Command {
        self.on("describe", object, &[])
    }

    /// Adds the object to a file that `kubectl create -f` takes.
    pub fn copy(&self, object: &ObjectName) -> Command {
        let mut get = self.on("get", object, &["-o", "json"]);
        get.after += " >> saved-objects.json";
        get
    }

    pub fn delete(&self, object: &ObjectName) -> Command {
        self.on("delete", object, &["--wait=false"])
    }

    pub fn patch(&self, object: &ObjectName, patch_type: &str, patch: &Value) -> Command {
        self.on("patch", object, &[&format!("--type={patch_type}"), "-p", &patch.to_string()])
    }

    pub fn merge(&self, object: &ObjectName, patch: &Value) -> Command {
        self.patch(object, "merge", patch)
    }

    /// A patch that fails, instead of changing another entry, if the list has changed since.
    fn edit(&self, object: &ObjectName, (path, expected): (String, &str), edit: Value) -> Command {
        self.patch(object, "json", &json!([{"op": "test", "path": path, "value": expected}, edit]))
    }

    pub fn remove_reference(&self, object: &ObjectName, place: usize, uid: &str) -> Command {
        let path = format!("/metadata/ownerReferences/{place}");
        self.edit(object, (format!("{path}/uid"), uid), json!({"op": "remove", "path": path}))
    }

    pub fn remove_references(&self, object: &ObjectName) -> Command {
        self.merge(object, &json!({"metadata": {"ownerReferences": null}}))
    }

    /// Points a reference to the object that has the `owner`'s name when the command runs. If there
    /// is none, the UID is empty, and the API server rejects the patch.
    pub fn renew_reference(
        &self,
        object: &ObjectName,
        place: usize,
        uid: &str,
        owner: &ObjectName,
    ) -> Command {
        let path = format!("/metadata/ownerReferences/{place}/uid");
        let test = json!({"op": "test", "path": path, "value": uid});
        let start = quote(&format!(r#"[{test},{{"op":"replace","path":"{path}","value":""#));
        let get = self.on("get", owner, &["-o", "jsonpath={.metadata.uid}"]);
        let mut patch = self.on("patch", object, &["--type=json", "-p"]);
        patch.after += &format!(r#" {start}"$({get})"'"}}]'"#);
        patch
    }

    pub fn unblock_reference(&self, object: &ObjectName, place: usize, uid: &str) -> Command {
        let path = format!("/metadata/ownerReferences/{place}");
        let edit =
            json!({"op": "replace", "path": format!("{path}/blockOwnerDeletion"), "value": false});
        self.edit(object, (format!("{path}/uid"), uid), edit)
    }

    pub fn remove_finalizer(&self, object: &ObjectName, finalizer: &Finalizer) -> Command {
        if let Some(place) = finalizer.place {
            let path = format!("/metadata/finalizers/{place}");
            return self.edit(
                object,
                (path.clone(), finalizer.name),
                json!({"op": "remove", "path": path}),
            );
        }
        // Only the subresource `finalize` changes a Namespace's `spec`, and it takes no patch.
        let get = self.on("get", object, &["-o", "json"]);
        let filter = quote(&format!(".spec.finalizers -= {}", json!([finalizer.name])));
        let path = quote(&format!("/api/v1/namespaces/{}/finalize", object.name));
        let before = format!("{get} | jq {filter} | {} replace --raw {path} -f", self.program);
        Command { before, target: "-".into(), after: String::new() }
    }
}

/// One word for a POSIX shell, with no character that a terminal would act on.
fn quote(word: &str) -> String {
    if !word.is_empty() && word.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_./:=".contains(&c))
    {
        return word.into();
    }
    if !word.contains(is_unprintable) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let mut quoted = String::from("$'");
    for byte in word.bytes() {
        let _ = match byte {
            b' '..=b'~' if !b"'\\!".contains(&byte) => quoted.write_char(byte.into()),
            _ => write!(quoted, "\\{byte:03o}"),
        };
    }
    quoted + "'"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_word_back() {
        for word in ["plain", "", "a b", "it's", "$(x) `y` *", "a\nb'\\", "\u{202e}é\u{9b}7"] {
            let quoted = quote(word);
            let mut shell = testkit::process::command("bash");
            let read =
                testkit::process::output(shell.args(["-c", &format!("printf '%s|' {quoted}")]));
            assert_eq!(read, format!("{word}|"));
            assert!(!quoted.contains(is_unprintable), "{quoted:?}");
        }
    }
}
