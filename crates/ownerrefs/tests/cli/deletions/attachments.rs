//! Archives, bundles and pastes.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use testkit::{
    assert_mentions,
    process::{command, output},
};

use super::names;
use crate::Scratch;

const BUNDLE: &str = "crates/ownerrefs/tests/cli/deletions/reports/troubleshoot-bundle";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_packed_bundle_is_read_and_what_is_not_makes_the_answer_incomplete() {
    let scratch = Scratch::new();
    let shell =
        |line: &str| output(command("bash").args(["-c", line]).current_dir(scratch.0.path()));
    shell(&format!("cp -r '{}' bundle", testkit::path(BUNDLE).display()));
    scratch.write("bundle/logs/app.json", "{\"level\": broken");
    let impact = || {
        shell("tar -czf bundle.tar.gz bundle");
        scratch.run("impact crd/herds.farm.example --from bundle.tar.gz -o json").json()
    };
    let report = impact();
    assert_eq!(names(&report, "deleted"), ["herds.farm.example", "ledger", "north", "vol-ledger"]);
    assert_eq!(report["incomplete"].to_string(), "[]");
    assert_eq!(report["notes"].to_string(), r#"["only the objects in the files were considered"]"#);

    shell("rm bundle/version.yaml");
    scratch.write("bundle/cluster-resources/odd.json", r#"{"items": [{"metadata": {}}]}"#);
    scratch.write("bundle/cluster-resources/pods/barn.json", "{\"items\": [");
    scratch.write(
        "bundle/cluster-resources/nodes.json",
        r#"{"items": [{"metadata": {"name": "***HIDDEN***"}}]}"#,
    );
    assert_mentions(
        &impact()["incomplete"].to_string(),
        &["odd.json: the kind", "pods/barn.json: line 1", "nodes.json: names or UIDs"],
    );
    assert_eq!(scratch.run("audit --from bundle").stdout, "no findings in what could be read\n");
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    let header = |name: &str, size: u64, kind| {
        let mut header = tar::Header::new_gnu();
        header.set_path(name).unwrap();
        header.set_size(size);
        header.set_entry_type(kind);
        header.set_cksum();
        header.as_bytes().to_vec()
    };
    let long_name =
        [header("name", 4 << 20, tar::EntryType::GNULongName), vec![b'a'; 4 << 20]].concat();
    let pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n";
    for (input, cause) in [
        (gzip(&header("a.json", 300 << 20, tar::EntryType::Regular)), "larger than 256 MiB"),
        (gzip(&header("a.log", 3 << 30, tar::EntryType::Regular)), "more than 2 GiB"),
        (gzip(&long_name), "a header is larger than 1 MiB"),
        (gzip(pod.as_bytes())[..20].to_vec(), "cannot unpack input"),
        (b"PK\x03\x04".to_vec(), "zip archive"),
        (format!("$ kubectl get pod web -o yaml\n{pod}").into(), "remove the shell prompt"),
        (format!("[ann@ops ~]$ k get pod web -o yaml\n{pod}").into(), "remove the shell prompt"),
        (
            format!("{pod}ann@ops:~$ ").into(),
            "input:5: invalid YAML: this line is not YAML: remove the shell prompt",
        ),
        ("NAME   READY\nweb    1/1\n".into(), "run `kubectl get -o yaml`"),
        ("Name:   web\nNamespace:  a\n".into(), "not of `kubectl describe`"),
    ] {
        scratch.write("input", input);
        let failed = scratch.run("audit --from input");
        assert_mentions(&failed.stderr, &[cause]);
        assert_eq!(failed.code, 2);
    }
    scratch.write("input", gzip(pod.as_bytes()));
    assert_eq!(scratch.run("impact pod/web --from input").code, 0);
}

#[test]
fn what_a_failed_command_leaves_is_incomplete_and_what_is_packed_is_read() {
    let forecasts =
        testkit::path("crates/ownerrefs/tests/cli/deletions/forecasts/claims-are-compressed");
    let error =
        "echo 'Error from server (Forbidden): pvc is forbidden: User \"ann\" cannot list it'";
    for (line, expected) in [
        ("tar -cf all.tar *.gz *.yaml && rm *.gz *.yaml", "error[dataLoss]"),
        ("tar -czf all.tgz *.gz *.yaml && rm *.gz *.yaml", "error[dataLoss]"),
        ("rm *.gz && touch pvc.yaml", "pvc.yaml: it is empty"),
        (&format!("rm *.gz && {error} >pvc.yaml"), "an error from kubectl"),
        (&format!("rm *.gz && {error} >>sts.yaml"), "an error from kubectl"),
        ("rm *.gz && printf 'PK\\3\\4' >pvc.zip", "pvc.zip: it has to be unpacked first"),
    ] {
        let scratch = Scratch::new();
        let script = format!("cp '{}'/* . && {line}", forecasts.display());
        output(command("bash").args(["-c", &script]).current_dir(scratch.0.path()));
        let answer = scratch.run("impact sts/db --from .");
        assert!(
            answer.code == 1 && answer.stdout.contains(expected),
            "{line}: {}{}",
            answer.stdout,
            answer.stderr
        );
    }
}
