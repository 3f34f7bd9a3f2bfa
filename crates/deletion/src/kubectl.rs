//! Commands for the user to paste into a shell. Nothing here runs one.

use std::fmt::{self, Write};

use owner_references_policy::{kinds::conventional_plural, text::is_unprintable};
use ownerrefs_model::{
    kinds::Kinds,
    snapshot::{Object, ObjectName, annotations::FORMER_OWNERS, inventory::argo_cd_finalizers},
};
use serde_json::{Value, json};

use crate::{finalizers::Finalizer, kept::SAVED};

/// Stands in a patch for the UID that [`Kubectl::hand_over`] gets.
pub const NEW_UID: &str = "THE-NEW-UID";

/// The merge patch that turns a stored claim into one that can be created again, and is then bound to its volume.
pub fn as_new_claim() -> Value {
    let annotations = json!({"pv.kubernetes.io/bind-completed": null, "pv.kubernetes.io/bound-by-controller": null, FORMER_OWNERS: null});
    json!({"status": null, "metadata": {
        "labels": {SAVED: null}, "annotations": annotations, "ownerReferences": null, "finalizers": null, "managedFields": null, "uid": null,
        "resourceVersion": null, "creationTimestamp": null, "deletionTimestamp": null, "deletionGracePeriodSeconds": null,
    }})
}

/// The flags that chose the cluster. A pasted command needs them to reach the same one.
#[derive(Default)]
pub struct ClusterFlags {
    pub kubeconfig: Option<String>,
    pub context: Option<String>,
}

/// Commands that differ only in `target` can be joined into one. A line of several commands has no `target`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Command {
    pub before: String,
    pub target: String,
    pub after: String,
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let space = if self.target.is_empty() { "" } else { " " };
        write!(f, "{}{space}{}{}", self.before, self.target, self.after)
    }
}

impl Command {
    fn line(before: String) -> Self {
        Self { before, ..Self::default() }
    }

    /// Runs `next` only if this succeeds.
    pub fn and(self, next: Self) -> Self {
        Self::line(format!("{self} && {next}"))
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

    /// Deletes the object, and leaves its dependents.
    pub fn orphan(&self, object: &ObjectName) -> Command {
        self.on("delete", object, &["--cascade=orphan", "--wait=false"])
    }

    pub fn patch(&self, object: &ObjectName, patch_type: &str, patch: &Value) -> Command {
        self.on("patch", object, &[&format!("--type={patch_type}"), "-p", &patch.to_string()])
    }

    pub fn merge(&self, object: &ObjectName, patch: &Value) -> Command {
        self.patch(object, "merge", patch)
    }

    pub fn remove_reference(&self, object: &ObjectName, place: usize, uid: &str) -> Command {
        let path = format!("/metadata/ownerReferences/{place}");
        let edit = json!({"op": "remove", "path": path});
        self.patch(object, "json", &json!([test(&format!("{path}/uid"), uid), edit]))
    }

    pub fn remove_references(&self, object: &ObjectName) -> Command {
        self.merge(object, &json!({"metadata": {"ownerReferences": null}}))
    }

    /// A patch in which [`NEW_UID`] becomes the UID that `owner` has when the command runs. If there
    /// is no such owner, the UID is empty, and the API server rejects the patch.
    pub fn hand_over(&self, object: &ObjectName, owner: &ObjectName, patch: &Value) -> Command {
        let (text, patch_type) =
            (patch.to_string(), if patch.is_array() { "json" } else { "merge" });
        let get = self.on("get", owner, &["-o", "jsonpath={.metadata.uid}"]);
        let (start, end) = text.rsplit_once(NEW_UID).unwrap_or((&text, ""));
        let mut command = self.on("patch", object, &[&format!("--type={patch_type}"), "-p"]);
        command.after += &format!(r#" {}"$({get})"{}"#, quote(start), quote(end));
        command
    }

    pub fn retain(&self, volume: &ObjectName) -> Command {
        self.merge(volume, &json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}))
    }

    /// With only the name left in `claimRef`, a new claim of that name gets the volume, and no other claim does.
    pub fn reserve(&self, volume: &ObjectName) -> Command {
        self.merge(volume, &json!({"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}))
    }

    /// Writes what `print` prints of the object to the object's own file. If the object is gone, an earlier copy stays.
    fn save(&self, object: &ObjectName, mut print: Command) -> Command {
        print.after += &format!(" > {}", file_of(object));
        self.on("get", object, &["-o", "name"]).and(print)
    }

    pub fn copy_claim(&self, claim: &ObjectName) -> Command {
        let flags =
            ["--dry-run=client", "-o", "json", "--type=merge", "-p", &as_new_claim().to_string()];
        self.save(claim, self.on("patch", claim, &flags))
    }

    pub fn create_from_copy(&self, object: &ObjectName) -> Command {
        Command::line(format!("{} create -f {}", self.program, file_of(object)))
    }

    pub fn create_from_annotation(&self, holder: &ObjectName, key: &str) -> Command {
        let get =
            self.on("get", holder, &["-o", &format!("jsonpath={{.metadata.annotations.{key}}}")]);
        Command::line(format!("{get} | {} create -f -", self.program))
    }

    /// Replaces a terminating PersistentVolume with a copy that is not terminating.
    pub fn recreate_volume(&self, volume: &ObjectName) -> Command {
        let copy =
            self.retain(volume).and(self.save(volume, self.on("get", volume, &["-o", "json"])));
        copy.and(self.merge(volume, &json!({"metadata": {"finalizers": null}})))
            .and(self.create_from_copy(volume))
    }

    /// Each finalizer comes with its place.
    fn remove_finalizers<'f>(
        &self,
        object: &ObjectName,
        finalizers: impl DoubleEndedIterator<Item = (usize, &'f str)>,
    ) -> Command {
        let operations = finalizers.rev().flat_map(|(place, name)| {
            let path = format!("/metadata/finalizers/{place}");
            [test(&path, name), json!({"op": "remove", "path": path})]
        });
        self.patch(object, "json", &operations.collect())
    }

    /// Removes each finalizer that makes Argo CD delete what the Application deployed.
    pub fn stop_pruning(&self, application: &Object) -> Command {
        self.remove_finalizers(&application.name(), argo_cd_finalizers(application))
    }

    pub fn unblock_reference(&self, object: &ObjectName, place: usize, uid: &str) -> Command {
        let path = format!("/metadata/ownerReferences/{place}");
        let edit =
            json!({"op": "replace", "path": format!("{path}/blockOwnerDeletion"), "value": false});
        self.patch(object, "json", &json!([test(&format!("{path}/uid"), uid), edit]))
    }

    pub fn remove_finalizer(&self, object: &ObjectName, finalizer: &Finalizer) -> Command {
        if let Some(place) = finalizer.place {
            return self.remove_finalizers(object, [(place, finalizer.name)].into_iter());
        }
        // Only the subresource `finalize` changes a Namespace's `spec`, and it takes no patch.
        let get = self.on("get", object, &["-o", "json"]);
        let filter = quote(&format!(".spec.finalizers -= {}", json!([finalizer.name])));
        let path = quote(&format!("/api/v1/namespaces/{}/finalize", object.name));
        Command::line(format!("{get} | jq {filter} | {} replace --raw {path} -f -", self.program))
    }
}

/// The step of a JSON Patch that makes the patch fail, instead of changing another entry, if a list has changed since.
pub fn test(path: &str, expected: &str) -> Value {
    json!({"op": "test", "path": path, "value": expected})
}

fn file_of(ObjectName { kind, namespace, name, .. }: &ObjectName) -> String {
    quote(&format!("saved_{kind}_{namespace}_{name}.json").replace('/', "-"))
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
