//! Hands libFuzzer's inputs to [`fuzz::request`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz::request(input));
