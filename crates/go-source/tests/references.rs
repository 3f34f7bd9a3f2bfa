//! The ways in which Go source makes a blocking reference.

use std::fs;

use ownerrefs_go_source::analyse;
use ownerrefs_model::operator_source::{OperatorSource, Reference, SourceKind};

const TYPES: &str = r#"package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	GroupName = "farm." + "example"
	HerdKind  = "Herd"
)

var GroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1"}

type Herd struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
}

type Barn struct {
	metav1.TypeMeta
	metav1.ObjectMeta
}

type HerdList struct {
	metav1.TypeMeta
	Items []Herd
}
"#;

const HEAD: &str = r#"package main

import (
	"reflect"
	farmv1 "example.com/farm/api/v1"
	"example.com/tools/owning"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)
"#;

fn analysed(files: &[(&str, &str)]) -> OperatorSource {
    let folder = tempfile::TempDir::new().unwrap();
    let common = [("go.mod", "module example.com/farm\n"), ("api/v1/types.go", TYPES)];
    for (name, text) in common.iter().chain(files) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    analyse(folder.path()).unwrap()
}

/// Such as `Herd.farm.example <- Service`, with `?` for the unknown and `~` for a doubtful flag.
fn described(reference: &Reference) -> String {
    let owner =
        reference.owner.as_ref().map_or("?".into(), |SourceKind { name, group, .. }| {
            format!("{name}.{}", group.as_deref().unwrap_or("?"))
        });
    let dependents: Vec<_> =
        reference.dependents.iter().map(|it| format!(" <- {}", it.name)).collect();
    format!("{}{owner}{}", if reference.always_blocks { "" } else { "~" }, dependents.concat())
}

#[track_caller]
fn assert_finds(body: &str, expected: &[&str]) {
    let analysis = analysed(&[("main.go", &format!("{HEAD}{body}"))]);
    assert_eq!(analysis.unreadable, [""; 0].map(std::path::PathBuf::from));
    assert_eq!(analysis.references.iter().map(described).collect::<Vec<_>>(), expected, "{body}");
}

#[test]
fn the_owner_is_found_by_its_type() {
    for owner in [
        "herd := &farmv1.Herd{}",
        "var herd farmv1.Herd",
        "herd := new(farmv1.Herd)",
        "herd := other.(*farmv1.Herd).DeepCopy()",
        "list := &farmv1.HerdList{}\n herd := &list.Items[0]",
        "herd := r.current",
        "herd, err := r.load()",
        "herd := fetch[*farmv1.Herd](key)",
        "herd := &corev1.Pod{}\n { herd := 1 }\n herd, _ := r.load()",
    ] {
        let body = format!(
            "type R struct {{ current *farmv1.Herd }}
            func (r *R) load() (*farmv1.Herd, error) {{ return nil, nil }}
            func fetch[T any](key string) T {{ return cache[key].(T) }}
            func (r *R) Reconcile(other any) {{
                {owner}
                if err := ctrl.SetControllerReference(herd, &corev1.Service{{}}, r.Scheme); err != nil {{}}
            }}"
        );
        assert_finds(&body, &["Herd.farm.example <- Service"]);
    }
}

#[test]
fn a_stated_kind_is_read() {
    for (kind, expected) in [
        ("farmv1.GroupVersion.WithKind(farmv1.HerdKind)", "Herd.farm.example"),
        (r#"appsv1.SchemeGroupVersion.WithKind("Deployment")"#, "Deployment.apps"),
        (r#"schema.GroupVersionKind{Version: "v1", Kind: "Pod"}"#, "Pod."),
        (
            r#"schema.GroupVersionKind{Group: farmv1.GroupVersion.Group, Kind: "Barn"}"#,
            "Barn.farm.example",
        ),
        ("farmv1.GroupVersion.WithKind(reflect.TypeOf(farmv1.Barn{}).Name())", "Barn.farm.example"),
        (r#"schema.FromAPIVersionAndKind("batch/v1", "Job")"#, "Job.batch"),
    ] {
        let body = format!(
            "var kind = {kind}
            func secret(owner metav1.Object) *corev1.Secret {{
                references := []metav1.OwnerReference{{*metav1.NewControllerRef(owner, kind)}}
                return &corev1.Secret{{ObjectMeta: metav1.ObjectMeta{{OwnerReferences: references}}}}
            }}"
        );
        assert_finds(&body, &[&format!("{expected} <- Secret")]);
    }
    assert_finds(
        "func f() {
            own, _ := clients.AppsV1().Deployments(namespace).Get(ctx, name)
            ctrl.SetControllerReference(own, &corev1.Secret{}, scheme)
        }",
        &["Deployments.? <- Secret"],
    );
}

#[test]
fn only_a_true_flag_blocks() {
    for (flag, expected) in [
        ("ptr.To(true)", &["Node."][..]),
        ("&yes", &["Node."]),
        ("new(true)", &["Node."]),
        ("new(yes || no)", &["~Node."]),
        ("pointer(true)", &["Node."]),
        ("&configured", &["~Node."]),
        ("ptr.To(false)", &[]),
        ("nil", &[]),
    ] {
        let body = format!(
            r#"func pointer(b bool) *bool {{ return &b }}
            func f(configured bool) {{
                yes := true
                use([]metav1.OwnerReference{{{{APIVersion: "v1", Kind: "Node", BlockOwnerDeletion: {flag}}}}})
                use(metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Controller: &yes}})
            }}"#
        );
        assert_finds(&body, expected);
    }
    for (statements, expected) in [
        ("controllerutil.SetOwnerReference(herd, pod, s)", &[][..]),
        (
            "controllerutil.SetOwnerReference(herd, pod, s, controllerutil.WithBlockOwnerDeletion(true))",
            &["Herd.farm.example <- Pod"],
        ),
        (
            "ctrl.SetControllerReference(herd, pod, s, controllerutil.WithBlockOwnerDeletion(false))",
            &[],
        ),
        (
            "ref := metav1.NewControllerRef(herd, herd.GroupVersionKind())\n ref.BlockOwnerDeletion = nil",
            &[],
        ),
        (
            "ref := metav1.OwnerReference{Kind: herd.Kind}\n ref.BlockOwnerDeletion = ptr.To(true)",
            &["Herd.farm.example"],
        ),
        (
            "ctrl.SetControllerReference(herd, pod, s)\n pod.OwnerReferences[0].BlockOwnerDeletion = ptr.To(false)",
            &["~Herd.farm.example <- Pod"],
        ),
        (
            "use(metav1.OwnerReference{Kind: nameOf(herd), UID: herd.GetUID(), BlockOwnerDeletion: ptr.To(true)})",
            &["Herd.farm.example"],
        ),
        (
            r#"use(metav1ac.OwnerReference().WithAPIVersion("apps/v1").WithKind("DaemonSet").WithBlockOwnerDeletion(true))"#,
            &["DaemonSet.apps"],
        ),
        (
            "// ctrl.SetControllerReference(herd, pod, s)\n log(\"metav1.NewControllerRef(herd, kind)\")",
            &[],
        ),
    ] {
        assert_finds(
            &format!("func f(herd *farmv1.Herd, pod *corev1.Pod) {{\n{statements}\n}}"),
            expected,
        );
    }
}

#[test]
fn a_flag_is_followed_through_options_maps_and_builders() {
    let set = "ctrl.SetControllerReference(herd, pod, s, options...)";
    let (on, off) = (
        "controllerutil.WithBlockOwnerDeletion(true)",
        "controllerutil.WithBlockOwnerDeletion(false)",
    );
    let slice = "[]controllerutil.OwnerReferenceOption";
    let (always, sometimes) =
        (&["Herd.farm.example <- Pod"][..], &["~Herd.farm.example <- Pod"][..]);
    for (statements, expected) in [
        (format!("options := {slice}{{{off}}}; {set}"), &[][..]),
        (format!("var options {slice}; {set}"), always),
        (format!("var options {slice}; if old {{ options = append(options, {off}) }}; {set}"), sometimes),
        (format!("options := {slice}{{{on}}}; controllerutil.SetOwnerReference(herd, pod, s, options...)"), always),
        (format!("options := owning.Options(); {set}"), sometimes),
        (format!("b := false; flags.BoolVarP(&b, n, n, true, h); options := controllerutil.WithBlockOwnerDeletion(b); {set}"), sometimes),
        (format!("c := Config{{Block: false}}; options := controllerutil.WithBlockOwnerDeletion(c.Block); {set}"), sometimes),
        (r#"use([]map[string]any{{"apiVersion": "v1", "kind": "Node", "blockOwnerDeletion": true}})"#.into(), &["Node."]),
        (r#"m := map[string]any{"kind": herd.Kind, "uid": u}; m["blockOwnerDeletion"] = true"#.into(), &["Herd.farm.example"]),
        (r#"use(map[string]any{"kind": "Node", "blockOwnerDeletion": false})"#.into(), &[]),
        (r#"o := metav1ac.OwnerReference(); o = o.WithKind("Node"); o.WithBlockOwnerDeletion(true)"#.into(), &["Node.?"]),
        ("owning.AsController(owning.TypedReferenceTo(herd, kind))".into(), &["Herd.farm.example"]),
        (r#"patch(`{"blockOwnerDeletion": true}`)"#.into(), &["?"]),
        ("r.GenOwnerReference(herd)".into(), &["?"]),
    ] {
        let config = "type Config struct { Block bool `json:\"block\"` }";
        assert_finds(&format!("{config}\nfunc f(herd *farmv1.Herd, pod *corev1.Pod) {{\n{statements}\n}}"), expected);
    }
}

#[test]
fn a_global_may_be_set_before_the_file_that_declares_it() {
    let first = format!(
        "{HEAD}func init() {{ block = true }}
        func f(herd *farmv1.Herd) {{ use(metav1.OwnerReference{{Kind: herd.Kind, BlockOwnerDeletion: &block}}) }}"
    );
    let analysis = analysed(&[("a.go", &first), ("z.go", "package main\nvar block = false")]);
    assert_eq!(Vec::from_iter(analysis.references.iter().map(described)), ["~Herd.farm.example"]);
}

#[test]
fn a_wrapper_is_followed_to_each_caller() {
    let body = "
        func own(owner, dependent client.Object, block bool) {
            controllerutil.SetOwnerReference(owner, dependent, s, controllerutil.WithBlockOwnerDeletion(block))
        }
        func (r *R) apply(owner, dependent client.Object) { own(owner, dependent, true) }
        func (r *R) Reconcile() {
            r.apply(&farmv1.Herd{}, &corev1.Service{})
            r.apply(&farmv1.Barn{}, &corev1.Secret{})
            own(&corev1.Node{}, &corev1.Pod{}, false)
        }
        type R struct{}";
    assert_finds(body, &["Herd.farm.example <- Service", "Barn.farm.example <- Secret"]);
    let first = analysed(&[("main.go", &format!("{HEAD}{body}"))]).references.remove(0);
    assert_eq!(
        [first.place.line, first.made_at.line].map(|line| line - HEAD.lines().count()),
        [7, 3]
    );

    assert_finds(
        "type Parent struct { *metav1.TypeMeta; *metav1.ObjectMeta }
        func of(herd *farmv1.Herd) Parent { return Parent{TypeMeta: &herd.TypeMeta, ObjectMeta: &herd.ObjectMeta} }
        func f(parent Parent) { use(metav1.NewControllerRef(parent, parent.GroupVersionKind())) }",
        &["Herd.farm.example"],
    );
}

#[test]
fn references_that_are_copied_to_another_kind_block_there_too() {
    assert_finds(
        "func own(herd *farmv1.Herd, set, old *appsv1.DaemonSet) {
            ctrl.SetControllerReference(herd, set, s)
            set.OwnerReferences = old.OwnerReferences
        }
        func copy(pod *corev1.Pod) {
            set, _ := clients.AppsV1().DaemonSets(namespace).Get(ctx, name)
            pod.SetOwnerReferences(set.GetOwnerReferences())
        }",
        &["Herd.farm.example <- DaemonSet", "Herd.farm.example <- Pod"],
    );
}

#[test]
fn what_cannot_be_followed_is_unknown_and_not_absent() {
    for body in [
        "func f(owner client.Object) { ctrl.SetControllerReference(owner, thing(), s) }",
        "func f(owner client.Object) { f(owner); ctrl.SetControllerReference(owner, thing(), s) }",
        "var set = controllerutil.SetControllerReference",
        "func f(herd *farmv1.Herd) { owning.SetOwner(herd, thing()) }",
        "func f() { ctrl.NewControllerManagedBy(m).For(&farmv1.Herd{}).Owns(&corev1.Pod{}) }",
    ] {
        let analysis = analysed(&[("main.go", &format!("{HEAD}{body}"))]);
        let found: std::collections::BTreeSet<_> =
            analysis.references.iter().map(described).collect();
        assert_eq!(Vec::from_iter(found), ["?"], "{body}");
    }
}

#[test]
fn tests_and_unused_vendored_code_are_left_out() {
    let blocks = |package: &str, function: &str, kind: &str| {
        let head = HEAD.replace("package main", &format!("package {package}"));
        format!(
            "{head}func {function}() {{ ctrl.SetControllerReference(&corev1.{kind}{{}}, x, s) }}\n"
        )
    };
    let analysis = analysed(&[
        (
            "cmd/hook/main.go",
            "package main\nimport \"example.com/lib\"\nfunc main() { lib.Used() }",
        ),
        (
            "cmd/idle/main.go",
            "package main\nimport \"example.com/lib\"\nfunc main() { lib.Harmless() }",
        ),
        (
            "cmd/idle/unused.go",
            "package main\nimport \"example.com/lib\"\nfunc unused() { lib.Used() }",
        ),
        ("cmd/hook/main_test.go", &blocks("main", "f", "Pod")),
        ("cmd/hook/generate.go", &format!("//go:build ignore\n{}", blocks("main", "g", "Pod"))),
        ("test/e2e/main.go", &blocks("main", "main", "Pod")),
        ("internal/builder/pod.go", &blocks("builder", "Pod", "Pod")),
        ("cmd/idle/idle_test.go", "package main\nimport \"example.com/farm/internal/builder\""),
        (
            "vendor/example.com/lib/used.go",
            &(blocks("lib", "inner", "Node") + "func Used() { inner() }"),
        ),
        ("vendor/example.com/lib/unused.go", &blocks("lib", "Unused", "Pod")),
    ]);
    assert_eq!(analysis.references.iter().map(described).collect::<Vec<_>>(), ["Node."]);
    let programs: Vec<_> =
        analysis.references[0].programs.iter().map(|it| &analysis.programs[*it]).collect();
    assert_eq!(programs, ["example.com/farm/cmd/hook"]);
}

#[test]
fn broken_and_hostile_source_is_reported_and_ends() {
    let deep = format!(
        "{HEAD}var x = {}metav1.NewControllerRef(a, b){}",
        "f(".repeat(20_000),
        ")".repeat(20_000)
    );
    let broken = format!("{HEAD}func f( {{ ctrl.SetControllerReference(");
    let cyclic = format!(
        "{HEAD}type A B\ntype B A\ntype C struct {{ *C }}\nvar a, b = b, a
        func f(x A, c C) {{ ctrl.SetControllerReference(x, a, s); ctrl.SetControllerReference(c, c.d, s) }}"
    );
    let analysis = analysed(&[("deep.go", &deep), ("broken.go", &broken), ("cyclic.go", &cyclic)]);
    let names: Vec<_> = analysis.unreadable.iter().map(|path| path.file_name().unwrap()).collect();
    assert_eq!(names, ["broken.go", "deep.go"]);
    assert!(
        analysis
            .references
            .iter()
            .any(|it| it.place.file.ends_with("cyclic.go") && it.owner.is_none())
    );
}
