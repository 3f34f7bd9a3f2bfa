//! The references that objects were last seen with. An event does not hold the old object.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use owner_references_policy::object::OwnerReference;
use ownerrefs_model::audit_event::ObjectRef;

/// The most that each of the two generations holds, by estimate.
const GENERATION_BYTES: usize = 40 << 20;

/// When the recent generation is full, the older one is forgotten.
#[derive(Default)]
pub struct Memory {
    recent: HashMap<u64, Box<[OwnerReference]>>,
    older: HashMap<u64, Box<[OwnerReference]>>,
    recent_bytes: usize,
    hasher: RandomState,
}

impl Memory {
    pub fn key(&self, object: &ObjectRef, name: &str) -> u64 {
        self.hasher.hash_one([&*object.api_group, &object.resource, &object.namespace, name])
    }

    pub fn get(&self, key: u64) -> Option<&[OwnerReference]> {
        self.recent.get(&key).or_else(|| self.older.get(&key)).map(|references| &**references)
    }

    pub fn set(&mut self, key: u64, references: Vec<OwnerReference>) {
        self.forget(key);
        if self.recent_bytes > GENERATION_BYTES {
            (self.older, self.recent_bytes) = (std::mem::take(&mut self.recent), 0);
        }
        self.recent_bytes += bytes(&references);
        self.recent.insert(key, references.into());
    }

    pub fn forget(&mut self, key: u64) {
        self.older.remove(&key);
        self.recent_bytes -= self.recent.remove(&key).map_or(0, |references| bytes(&references));
    }
}

/// An estimate that includes the overhead of the table and of the allocator.
fn bytes(references: &[OwnerReference]) -> usize {
    let of = |it: &OwnerReference| {
        let texts = [&it.uid, &it.api_version, &it.kind, &it.name];
        size_of::<OwnerReference>() + texts.map(|text| text.len() + 24).iter().sum::<usize>()
    };
    80 + references.iter().map(of).sum::<usize>()
}
