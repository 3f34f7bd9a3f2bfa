//! The ways in which source in other languages than Go makes a blocking reference.

use std::fs;

use ownerrefs_model::operator_source::OperatorSource;
use ownerrefs_other_source::analyse;

fn analysed(files: &[(&str, &str)]) -> Vec<OperatorSource> {
    let folder = tempfile::TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let resources = ["widgets", "gadgets", "pods", "deployments"].map(String::from);
    analyse(folder.path(), &resources.into()).unwrap()
}

/// The owners, with `?` for an unknown one and `~` for a flag that is decided at run time.
fn owners(files: &[(&str, &str)]) -> String {
    let references = analysed(files).into_iter().flat_map(|source| source.references);
    let described = references.map(|it| {
        let owner = it.owner.map_or("?".into(), |kind| kind.name);
        format!("{}{owner}", if it.always_blocks { "" } else { "~" })
    });
    described.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_owners(file: &str, head: &str, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let source = format!("{head}\n{source}\n");
        assert_eq!(owners(&[(file, &source)]), *expected, "{source}");
        let from_windows = format!("\u{feff}{}", source.replace('\n', "\r\n"));
        assert_eq!(owners(&[(file, &from_windows)]), *expected, "{source}");
    }
}

#[test]
fn java() {
    let own = |parameter: &str, flag: &str| {
        format!(
            "class A {{ static OwnerReference own({parameter}) {{
                return new OwnerReferenceBuilder().withKind(owner.getKind())
                    .withBlockOwnerDeletion({flag}).build(); }} }}"
        )
    };
    let callers = "class B { void f(Pod pod, Object other) {
        Deployment found = get(); A.own(m, found); A.own(m, pod); A.own(m, other.parent()); } }";
    assert_owners(
        "src/main/java/com/example/A.java",
        "import io.fabric8.*;",
        &[
            (&own("Widget owner", "true"), "Widget"),
            (&own("V1alpha1Widget owner", "Boolean.TRUE"), "Widget"),
            (&own("Widget owner", "settings.blocks()"), "~Widget"),
            (&own("Widget owner", "false"), ""),
            (&own("HasMetadata owner", "true"), "?"),
            (
                &(own("Map<String, String> m, HasMetadata owner", "true") + callers),
                "? Deployment Pod",
            ),
            (r#"var m = Map.of("kind", "Pod", "blockOwnerDeletion", "true");"#, "Pod"),
            (r#"void f() { m.put("kind", "Pod"); m.put("blockOwnerDeletion", true); }"#, "Pod"),
            (
                r#"String KIND = "Gadget"; void f() { r.setKind(KIND); r.setBlockOwnerDeletion(true); }"#,
                "Gadget",
            ),
            (r#"var r = new OwnerReference("v1", true, false, "Pod", name, uid);"#, "Pod"),
            (r#"var r = new OwnerReference("v1", false, true, "Pod", name, uid);"#, ""),
            ("void f(Widget w) { secret.addOwnerReference(w); }", ""),
            (
                "void setBlockOwnerDeletion(Boolean value) {} boolean b = r.getBlockOwnerDeletion();",
                "",
            ),
            (
                "// withBlockOwnerDeletion(true)\n/* withBlockOwnerDeletion(true) */ log(\"withBlockOwnerDeletion(true)\");",
                "",
            ),
        ],
    );
}

#[test]
fn python() {
    let handler = |selector: &str, body: &str| {
        format!("@kopf.on.create({selector})\nasync def create(body, **_):\n    {body}\n")
    };
    let helper = "def helper(pod):\n    kopf.adopt(pod)\n";
    assert_owners(
        "handlers.py",
        "import kopf\nPLURAL = 'gadgets'",
        &[
            (&handler("'example.com', 'v1', 'widgets'", "kopf.adopt(pod)"), "widgets"),
            (
                &handler("'widget.example.com', field='pods'", "kopf.adopt(pod, owner=body)"),
                "widget",
            ),
            (&handler("GROUP, VERSION, PLURAL", "kopf.append_owner_reference(pod)"), "gadgets"),
            (&handler("kind='Widget'", "kopf.build_owner_reference(body)"), "Widget"),
            (&handler("'widgets'", "kopf.adopt(pod, owner=parent())"), "?"),
            (
                &handler(
                    "'widgets'",
                    "kopf.append_owner_reference(pod, block_owner_deletion=False)",
                ),
                "",
            ),
            (&handler("'widgets'", "dog.adopt(pod)  # kopf.adopt(pod)"), ""),
            (&(handler("'widgets'", "helper(pod)") + helper), "widgets"),
            (&(handler("'widgets'", "pass") + helper), "?"),
            (
                "r = V1OwnerReference(api_version='v1', kind='Pod', block_owner_deletion=True)",
                "Pod",
            ),
            (
                "r = {'kind': 'Secret', 'ownerReferences': [{'blockOwnerDeletion': True, 'uid': u, 'kind': 'Pod'}]}",
                "Pod",
            ),
            (
                "r = f\"\"\"\nkind: Secret\nowners:\n- blockOwnerDeletion: true\n  uid: {u}\n  kind: Pod\n\"\"\"",
                "Pod",
            ),
            ("def f():\n    \"\"\"Sets the uid, and blockOwnerDeletion: true.\"\"\"", ""),
            ("types = {'block_owner_deletion': 'bool'}", ""),
        ],
    );
}

#[test]
fn rust() {
    let literal = |kind: &str| {
        format!("OwnerReference {{ kind: {kind}, block_owner_deletion: Some(true), ..base }}")
    };
    assert_owners(
        "src/lib.rs",
        "use kube::Resource;",
        &[
            (
                &format!(
                    "impl Widget {{ fn own<'a>(&'a self) {{ {} }} }}",
                    literal("Self::kind(&()).to_string()")
                ),
                "Widget",
            ),
            (&format!("fn own() {{ {} }}", literal("\"Pod\".into()")), "Pod"),
            (&format!("fn own() {{ {} }}", literal("v1::Gadget::kind(&()).into()")), "Gadget"),
            (
                &format!(
                    "#[cfg(test)]\nmod tests {{ fn own() {{ {} }} }}",
                    literal("\"Pod\".into()")
                ),
                "",
            ),
            (
                "fn own(w: &Widget) { b.ownerreference_from_resource(w, Some(true), None) }",
                "Widget",
            ),
            ("fn own(w: &Widget) { b.ownerreference_from_resource(w, None, Some(true)) }", ""),
            (
                "fn own(w: Arc<Widget>) { B::new().initialize_from_resource(&w).block_owner_deletion(true) }",
                "Widget",
            ),
            (
                "fn own(w: &Widget) { let mut r = w.controller_owner_ref(&()).unwrap(); r.block_owner_deletion = Some(true); }",
                "Widget",
            ),
            (
                "fn own(w: &Widget) { OwnerReference { block_owner_deletion: Some(true), ..w.owner_ref(&()).unwrap() } }",
                "Widget",
            ),
            ("fn own(w: &Widget) { w.controller_owner_ref(&()) }", ""),
            ("struct Reference { block_owner_deletion: Option<bool> }", ""),
        ],
    );
}

#[test]
fn c_sharp_and_typescript() {
    assert_owners(
        "Controller.cs",
        "using k8s;",
        &[
            (
                "void Own(V1Widget entity) { var r = new V1OwnerReference { Kind = entity.Kind, BlockOwnerDeletion = true }; }",
                "Widget",
            ),
            (
                "var r = new V1OwnerReference(\"v1\", \"Pod\", name, uid, blockOwnerDeletion: true);",
                "Pod",
            ),
            ("var r = new V1OwnerReference(\"v1\", \"Pod\", name, uid, true, true);", "Pod"),
            (
                "void Own(V1Widget entity) { var r = entity.MakeOwnerReference(); r.BlockOwnerDeletion = true; }",
                "Widget",
            ),
            ("void Own(V1Widget entity) { pod.WithOwnerReference(entity); }", ""),
        ],
    );
    assert_owners(
        "index.ts",
        "import * as k8s from '@kubernetes/client-node';",
        &[
            ("const own = (pod: V1Pod) => ({ kind: pod.kind, blockOwnerDeletion: true });", "Pod"),
            ("interface Reference { blockOwnerDeletion: boolean }", ""),
        ],
    );
}

#[test]
fn helm_blocks_by_itself_and_ansible_only_where_a_role_says_so() {
    let watches = "- {group: example.com, kind: Widget, chart: a}\n- {group: example.com, kind: Gadget, role: b}";
    assert_eq!(owners(&[("watches.yaml", watches)]), "Widget");
    let task = "- k8s:\n    kind: Secret\n    owners:\n    - blockOwnerDeletion: true\n      uid: '{{ uid }}'\n      kind: Pod\n";
    let files =
        [("watches.yaml", watches), ("roles/b/tasks/main.yml", task), ("deploy/a.yml", task)];
    assert_eq!(owners(&files), "Widget Pod");
}

#[test]
fn tests_examples_and_generated_clients_are_no_operator() {
    let source = "import kopf\nkopf.adopt(pod)\n";
    let generated = format!("# Generated by https://openapi-generator.tech\n{source}");
    for file in [
        ("tests/a.py", source),
        ("op/test_a.py", source),
        ("examples/a.py", source),
        ("sdk/a.py", &generated),
        ("scripts/a.py", "print('hello')"),
    ] {
        assert!(analysed(&[file]).is_empty(), "{file:?}");
    }
}

#[test]
fn broken_source_is_read_to_its_end() {
    let source = "import kopf, kube\n@kopf.on.create('é', r#\"w\"#)\ndef f(a: A<B>, b):\n  x = {'kind': f(a), \"blockOwnerDeletion\": true}; kopf.adopt(x, owner=a) /* \\";
    for extension in ["py", "rs", "java", "j2"] {
        for (end, _) in source.char_indices() {
            analysed(&[(&format!("a.{extension}"), &source[..end])]);
        }
    }
    let nested = format!("// kube\n{} r.setBlockOwnerDeletion(true);", "f({".repeat(20_000));
    assert_eq!(owners(&[("A.java", &nested)]), "?");
}
