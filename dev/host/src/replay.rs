//! Answers from a file in the format of `kwctl run --record-host-capabilities-interactions`.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use anyhow::Result;
use serde::Deserialize;

use crate::calls::{Backend, Call};

#[derive(Deserialize)]
struct Exchange {
    request: String,
    response: Response,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Response {
    Success { payload: String },
    Error { message: String },
}

/// Replays in strict order, and compares whole questions.
pub fn backend(yaml: &str) -> Result<Backend> {
    let mut recorded = VecDeque::new();
    for Exchange { request, response } in serde_saphyr::from_str::<Vec<Exchange>>(yaml)? {
        recorded.push_back((serde_saphyr::from_str::<Call>(&request)?, response));
    }
    let recorded = Mutex::new(recorded);
    Ok(Arc::new(move |call| {
        match recorded.lock().map_err(|error| error.to_string())?.pop_front() {
            None => Err("the list of recorded responses is empty".into()),
            Some((expected, _)) if expected != *call => Err(format!(
                "Replay error: unexpected request. Was expecting {expected:?}, got {call:?} instead"
            )),
            Some((_, Response::Success { payload })) => Ok(payload),
            Some((_, Response::Error { message })) => Err(message),
        }
    }))
}
