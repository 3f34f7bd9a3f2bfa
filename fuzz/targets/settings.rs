#![no_main]

use owner_references_policy::kubewarden::validate_settings;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|settings: &[u8]| {
    let response: Value = serde_json::from_slice(&validate_settings(settings)).unwrap();
    assert_eq!(response["valid"], response["message"].is_null());
    if response["valid"] == true {
        for payload in fuzz::PAYLOADS {
            let (request, _) = payload.split_once(r#""settings":"#).unwrap();
            fuzz::validate(
                &[request.as_bytes(), br#""settings":"#, settings, b"}"].concat(),
                &fuzz::arbitrary_host,
            );
        }
    }
});
