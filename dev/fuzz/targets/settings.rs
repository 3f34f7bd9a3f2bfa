//! Hands libFuzzer's inputs to [`fuzz::settings`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz::settings(input));
