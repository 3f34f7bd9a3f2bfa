//! The manifest reader, on input as people have it.

use ownerrefs_model::{
    Manifests,
    manifest::{self, Document, MAX_BYTES},
};
use serde_json::json;

fn read(bytes: impl AsRef<[u8]>) -> Vec<Document> {
    let mut documents = Vec::new();
    manifest::read_objects("f", bytes.as_ref(), |document| {
        documents.push(document);
        Ok(())
    })
    .unwrap();
    documents
}

/// The kind and line of each object.
fn found(bytes: impl AsRef<[u8]>) -> String {
    let found: Vec<_> = read(bytes)
        .iter()
        .map(|document| format!("{}@{}", document.text("/kind"), document.location.line))
        .collect();
    found.join(" ")
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    Manifests::new("default").read("f", bytes.as_ref()).unwrap_err().to_string()
}

const TWO: &str = "# é\n---\napiVersion: v1\nkind: A\n---\n---\n# nothing\n---\napiVersion: v1\nkind: B\ndata: |\n  text";

#[test]
fn encodings_and_line_ends_do_not_matter() {
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
    let marked = format!("\u{feff}{}", TWO.replace('\n', "\r\n"));
    let joined =
        TWO.replace("\n---\napiVersion: v1\nkind: B", "\n---\n\u{feff}apiVersion: v1\nkind: B");
    for bytes in [
        TWO.as_bytes().to_vec(),
        marked.clone().into(),
        joined.into(),
        format!("\u{feff}{marked}").into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ] {
        assert_eq!(found(bytes), "A@3 B@9");
    }
    // kubectl refuses UTF-16 with no byte order mark, and replaces a byte that is not UTF-8.
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        testkit::assert_mentions(
            &error(utf16(TWO, unit)),
            &["f:1: ", "UTF-16", "save it as UTF-8"],
        );
    }
    let latin_1 = read(b"# caf\xe9\napiVersion: v1\nkind: A\ndata: caf\xe9");
    assert_eq!(latin_1[0].value["data"], "caf\u{fffd}");
}

#[test]
fn lists_and_json_are_taken_apart() {
    for (text, expected) in [
        (
            "apiVersion: v1\nitems:\n- {apiVersion: v1, kind: A}\n- {apiVersion: v1, kind: B}\nkind: List",
            "A@3 B@4",
        ),
        (
            "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: A}]}",
            "A@4",
        ),
        ("apiVersion: v1\nkind: List\nitems:", ""),
        (
            "{\"apiVersion\":\"v1\",\"items\":[\n{\"apiVersion\":\"v1\",\"kind\":\"A\"}],\"kind\":\"List\"}",
            "A@2",
        ),
        (r#"{"apiVersion":"v1","kind":"PodList","items":[{"metadata":{}}]}"#, "Pod@1"),
        (
            "{\"apiVersion\":\"v1\",\"kind\":\"A\",\"x\":\"\\ud83d\\ude00\"}\n{\"apiVersion\":\"v1\",\"kind\":\"B\"}",
            "A@1 B@2",
        ),
        ("[\n{\"apiVersion\":\"v1\",\"kind\":\"A\"}]", "A@2"),
        ("{\"apiVersion\":\"v1\",\"kind\":\"A\"}\n---\n{apiVersion: v1, kind: B}", "A@1 B@3"),
        // YAML's parser would refuse the first of these, and read the second as one document.
        (
            "{\"apiVersion\":\"v1\",\n\t\"kind\":\"A\",\"x\":\"\\ud83d\\ude00\"}\n{\"apiVersion\":\"v1\",\"kind\":\"B\"}\n---\napiVersion: v1\nkind: C",
            "A@1 B@3 C@5",
        ),
        ("apiVersion: x.io/v1\nkind: AccessList\nspec: {}", "AccessList@1"),
        ("", ""),
    ] {
        assert_eq!(found(text), expected, "{text}");
    }
}

#[test]
fn anchors_merges_and_repeated_labels_read_as_in_kubectl() {
    let text = "apiVersion: v1\nkind: A\na: &a {x: 1, z: 2}\nb: {z: 3, <<: *a}\nc: {k: 1, k: 2}\nd: '{{ fine }}'\ne: Hello!, you";
    let value = &read(text)[0].value;
    assert_eq!((&value["b"], &value["c"]), (&json!({"x": 1, "z": 3}), &json!({"k": 2})));
    assert_eq!(value["e"], "Hello!, you");
}

#[test]
fn what_kubectl_tolerates_loads() {
    for (text, expected) in [
        (
            "selector: \"!canary,tier\"\nschemes: http:,https",
            json!({"selector": "!canary,tier", "schemes": "http:,https"}),
        ),
        ("a:\n  b: [\n    1,\n  ]\n  c: {\n  d: 2\n}", json!({"a": {"b": [1], "c": {"d": 2}}})),
        ("a:\n  b: 'one\n  two'", json!({"a": {"b": "one two"}})),
        ("a:\t1\nb: [x:y, 'z']", json!({"a": 1, "b": ["x:y", "z"]})),
    ] {
        assert_eq!(manifest::read_single("f", text.as_bytes()).unwrap().unwrap().value, expected);
    }
}

#[test]
fn written_text_reads_back_as_text() {
    let texts = [
        "no",
        "Y",
        "off",
        "010",
        "1e3",
        "0x1F",
        "1_000",
        "0b1",
        "~",
        "",
        "*",
        "<<",
        "a: b",
        "a\nb",
        "\u{1b}[2J",
        "\u{85}",
        "\u{fffe}",
    ];
    let written = manifest::to_yaml(&json!({"texts": texts}));
    assert_eq!(
        manifest::read_single("f", written.as_bytes()).unwrap().unwrap().value["texts"],
        json!(texts)
    );
}

#[test]
fn written_text_hides_and_reorders_nothing() {
    let texts =
        ["a\u{202e}b", "é \u{2066}: 'x' \"y\" \\ 😀", "\u{200f}", "\u{9b}2J\u{202d}\n", "\u{fffe}"];
    let value = json!({"a\u{202e}": texts, "flow": [{"b": texts}], "plain": "café"});
    for written in [manifest::to_yaml(&value), manifest::to_yaml(&serde_saphyr::FlowMap(&value))] {
        assert!(written.replace("café", "").is_ascii() && written.contains("café"), "{written}");
        assert_eq!(manifest::read_single("f", written.as_bytes()).unwrap().unwrap().value, value);
    }
}

#[test]
fn long_text_keeps_every_character() {
    for padding in 0..9 {
        let text = "x".repeat(padding) + &"é語😀".repeat(1000);
        assert_eq!(
            read(format!("apiVersion: v1\r\nkind: A\r\ndata: {text}"))[0].value["data"],
            text
        );
    }
}

#[test]
fn rules_keep_their_lines() {
    assert_eq!(
        read("apiVersion: v1\nkind: A\nrules:\n- a: 1\n  rules: [1]\n- a: 2")[0].rule_lines,
        [4, 6]
    );
    assert_eq!(
        read("{\"apiVersion\":\"v1\",\"kind\":\"A\",\"rules\":[\n{},\n\n{}]}")[0].rule_lines,
        [2, 4]
    );
}

#[test]
fn what_is_no_object_is_reported() {
    let skipped = Manifests::new("default")
        .read("f", b"Pulled: chart\n---\napiVersion: v2\nname: chart\n---\n[a, b]")
        .unwrap();
    assert_eq!(skipped.iter().map(|location| location.line).collect::<Vec<_>>(), [1, 3, 6]);
}

#[test]
fn an_error_gives_file_line_and_cause_but_no_value() {
    let role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n";
    for (text, start, cause) in [
        ("a: 1\nb: hunter2: c\n".into(), "f:2:", "mapping values are not allowed"),
        ("a:\n\tb: 1\n".into(), "f:2:", "not tabs"),
        ("a: 1\nb: \"hunter2\u{1b}\"".into(), "f:2:", "control character"),
        ("a: 1\nb: {c: !, d: e}".into(), "f:2:", "a tag has no value"),
        ("[!<a>, !b!c,d]".into(), "f:1:", "a tag has no value"),
        ("```yaml\na: 1".into(), "f:1:", "Markdown fence"),
        ("x: 1\na:\u{a0}1\nb: 2".into(), "f:2:", "no-break space"),
        ("a:\u{a0}1".into(), "f:1:", "no-break space"),
        ("a: *hunter2".into(), "f:1:", "no earlier anchor"),
        ("hunter2".into(), "f:1:", "plain text"),
        ("kind: A\nmetadata: {}".into(), "f:1:", "needs both"),
        (format!("{role}{role}"), "f:3:", "is a `---` missing?"),
        (format!("{{{{- if .Values.rbac }}}}\n{role}"), "f:1:", "helm template"),
        (format!("{role}metadata:\n  name: {{{{ .Release.Name }}}}\n"), "f:4:", "helm template"),
        (
            format!("{role}metadata:\n  name: {{{{ include \"x\" . }}}}-role\n"),
            "f:4:",
            "helm template",
        ),
        (format!("{role}metadata:\n  name: r-{{{{ .Release.Name }}}}\n"), "f:4:", "helm template"),
        (
            format!("{role}metadata: {{name: r}}\nrules: [{{verbs: hunter2}}]"),
            "f:4:",
            "rules[0].verbs: expected a sequence",
        ),
        (format!("{role}metadata: {{name: no}}"), "f:3:", "as a boolean"),
        (r#"{"a": 1,"#.to_owned(), "f:1:", "invalid YAML"),
    ] {
        let message = error(&text);
        assert!(message.starts_with(start) && message.contains(cause), "{text}\n=> {message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_wrong_type_is_reported_at_the_line_of_its_value() {
    let role = |rule| {
        json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role",
            "metadata": {"name": "r"}, "rules": [{"verbs": ["get"]}, rule],
        })
    };
    let good = role(json!({"verbs": ["list"]}));
    let with = |key: &str, value| {
        let mut role = good.clone();
        role["metadata"][key] = value;
        role
    };
    for bad in [
        role(json!({"resources": ["pods"], "verbs": ["get", 777]})),
        role(json!({"resources": ["pods"], "verbs": 777})),
        with("labels", json!({"a": "b", "example.com/a~b": 777})),
        with("namespace", json!(777)),
        json!({"apiVersion": "v1", "kind": 777, "metadata": {}}),
    ] {
        let untyped = |object: &serde_json::Value| {
            let mut object = object.clone();
            object.as_object_mut().unwrap().remove("apiVersion");
            object
        };
        let list =
            |kind, items| json!({"apiVersion": good["apiVersion"], "kind": kind, "items": items});
        for documents in [
            vec![good.clone(), bad.clone(), good.clone()],
            vec![json!([good, bad])],
            vec![list("List", json!([good, bad, good]))],
            vec![list("List", json!([good, list("List", json!([good, bad]))]))],
            vec![
                good.clone(),
                list("RoleList", json!([untyped(&good), good, null, untyped(&bad)])),
            ],
        ] {
            let yaml: String =
                documents.iter().map(|it| format!("---\n{}", manifest::to_yaml(it))).collect();
            let json: String = documents.iter().map(|it| format!("{it:#}\n")).collect();
            for text in [format!("{good:#}\n{yaml}"), yaml, json] {
                let line = 1 + text.lines().position(|line| line.contains("777")).unwrap();
                let message = error(&text);
                assert!(message.starts_with(&format!("f:{line}: ")), "{text}\n=> {message}");
                assert!(message.contains("expected a") && !message.contains("777"), "{message}");
            }
        }
    }
}

#[test]
fn a_tab_or_a_fence_is_named_at_its_line() {
    let text = testkit::read("examples/check/operator.yaml");
    let lines: Vec<_> = text.lines().collect();
    let edited = |index: usize, line: &str| {
        [&lines[..index], &[line], &lines[index + 1..]].concat().join("\n")
    };
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.starts_with("  ")) {
        let place = format!("f:{}: ", index + 1);
        for tabbed in
            [format!("\t{}", line.trim_start()), line.replace("  ", "\t"), format!("\t{line}")]
        {
            let message = error(edited(index, &tabbed));
            assert!(
                message.starts_with(&place) && message.contains("not tabs"),
                "{tabbed}: {message}"
            );
        }
    }
    let json = "{\"apiVersion\": \"v1\", \"kind\": \"A\"}\n";
    for (text, line) in [
        (format!("```yaml\n{text}```\n"), 1),
        (format!("~~~\n{text}~~~\n"), 1),
        (format!("Try this:\n\n```yaml\n{text}```\n"), 3),
        (format!("Try this\n```\n{text}```\n"), 1),
        (format!("{text}```"), lines.len() + 1),
        (format!("```json\n{json}```"), 1),
        (format!("{json}```"), 2),
    ] {
        let message = error(&text);
        assert!(message.starts_with(&format!("f:{line}: ")), "{text}\n=> {message}");
        testkit::assert_mentions(&message, &["Markdown fence"]);
    }
    assert_eq!(found("apiVersion: v1\nkind: A\ndata: |\n  ```\n  \tcode\n  ```\n"), "A@1");
}

#[test]
fn input_past_a_limit_is_refused() {
    let laughs: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let ladder: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    for (text, cause) in [
        (format!("a0: &a0 lol\n{laughs}"), "aliases expand"),
        (format!("a0: &a0 lol\n{ladder}"), "nested deeper"),
        (format!("a: {}", "[".repeat(100_000)), "nested deeper"),
        (format!("{}{}", "[".repeat(100_000), "]".repeat(100_000)), "nested deeper"),
        (format!("{{\"a\":[{}0]}}", "0,".repeat(2_000_001)), "more than 2000000 values"),
    ] {
        testkit::assert_mentions(&error(text), &[cause]);
    }
    testkit::assert_mentions(&error(vec![0; MAX_BYTES + 1]), &["larger than 256 MiB"]);
}

/// From 1 MiB on, another thread parses ahead of the reader.
#[test]
fn a_large_file_is_read_as_a_small_one_is() {
    let object = format!("---\napiVersion: v1\nkind: A\ndata: {}\n", "x".repeat(500));
    let large = object.repeat(3000);
    let lines: Vec<_> = read(&large).iter().map(|document| document.location.line).collect();
    assert_eq!(lines, Vec::from_iter((2..12_000).step_by(4)));
    assert!(error(format!("{large}a: *b")).starts_with("f:12001: invalid YAML: an alias"));
    // The reader stops while the parser still has most of the file before it.
    assert!(error(format!("kind: A\nkind: B\n{large}")).starts_with("f:2: the key `kind`"));
}
