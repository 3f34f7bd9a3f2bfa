#![no_main]

libfuzzer_sys::fuzz_target!(|payload: &[u8]| fuzz::validate(payload, &fuzz::arbitrary_host));
