//! The files of the checkout.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

/// Compares generated files with the checkout, and rewrites them or not.
pub struct Checkout {
    updates: bool,
    /// The files that differed.
    pub stale: Vec<String>,
}

impl Checkout {
    /// Rewrites what is stale.
    pub fn to_update() -> Self {
        Self { updates: true, stale: Vec::new() }
    }

    /// Only notes what is stale.
    pub fn to_check() -> Self {
        Self { updates: false, stale: Vec::new() }
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file)
    }

    pub(crate) fn read(&self, file: &str) -> Result<String> {
        fs::read_to_string(self.path(file)).with_context(|| format!("cannot read {file}"))
    }

    pub(crate) fn read_yaml<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        serde_saphyr::from_str(&self.read(file)?).with_context(|| format!("cannot parse {file}"))
    }

    pub(crate) fn write(&mut self, file: &str, contents: &str) -> Result<()> {
        if self.read(file).is_ok_and(|current| current == contents) {
            return Ok(());
        }
        self.stale.push(file.into());
        if self.updates {
            let path = self.path(file);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, contents).with_context(|| format!("cannot write {file}"))?;
        }
        Ok(())
    }

    /// Sets values in a YAML file that is otherwise written by hand. A key includes its indentation.
    pub(crate) fn set_keys(&mut self, file: &str, values: &[(&str, &str)]) -> Result<()> {
        let mut lines: Vec<_> = self.read(file)?.lines().map(String::from).collect();
        for (key, value) in values {
            let mut found = lines.iter_mut().filter(|line| line.starts_with(&format!("{key}: ")));
            let line = found.next().with_context(|| format!("{file} lacks `{key}`"))?;
            *line = format!("{key}: {value}");
            ensure!(found.next().is_none(), "{file} has `{key}` twice");
        }
        self.write(file, &(lines.join("\n") + "\n"))
    }
}
