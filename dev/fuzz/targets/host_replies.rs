//! Hands libFuzzer's inputs to [`fuzz::host_replies`].
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| fuzz::host_replies(input));
