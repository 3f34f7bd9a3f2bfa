//! The fixtures of `policy-tests/fixtures`: request, settings, cluster and expected response.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{items, yaml, yaml_files};

/// One fixture. `policy-tests/README.md` describes the fields.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Fixture {
    pub name: String,
    #[serde(default)]
    pub settings: Value,
    pub request: Value,
    #[serde(default)]
    pub cluster: Vec<Value>,
    #[serde(default)]
    pub host: HostFaults,
    #[serde(default, skip_serializing)]
    pub expect: Expected,
    #[serde(default, skip_serializing)]
    pub on_kubewarden: OnKubewarden,
}

impl Fixture {
    /// What is expected of the Kubewarden front end.
    pub fn expected_on_kubewarden(&self) -> Expected {
        let (OnKubewarden { refusal, warnings, host_calls }, expect) =
            (self.on_kubewarden.clone(), self.expect.clone());
        Expected {
            refusal: refusal.or(expect.refusal),
            warnings: warnings.unwrap_or(expect.warnings),
            host_calls: host_calls.unwrap_or(expect.host_calls),
            ..expect
        }
    }
}

/// Where the Kubewarden front end differs: it adds advice, and avoids lists.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OnKubewarden {
    pub refusal: Option<String>,
    pub warnings: Option<Vec<String>>,
    pub host_calls: Option<usize>,
}

/// How the host falls short.
#[derive(Debug, Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct HostFaults {
    /// No kind may be read.
    pub no_lookups: bool,
    /// The calls that fail with the text `connection refused`, counted from 1.
    pub failing_calls: Vec<usize>,
}

/// The expected response. An absent key expects that there is no such thing.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Expected {
    pub refusal: Option<String>,
    pub warnings: Vec<String>,
    pub patch: Value,
    /// The keys of the audit annotations, apart from `grants`.
    pub audit: Vec<String>,
    pub host_calls: usize,
}

/// Every fixture.
pub fn all() -> Vec<Fixture> {
    let files: Vec<_> = yaml_files("policy-tests/fixtures").iter().map(|file| yaml(file)).collect();
    let written = files.iter().flat_map(|file| items(&file["fixtures"]));
    let fixtures: Vec<_> = written
        .map(|fixture| {
            Fixture::deserialize(fixture)
                .unwrap_or_else(|error| panic!("{}: {error}", fixture["name"]))
        })
        .collect();
    assert!(!fixtures.is_empty());
    fixtures
}
