#![no_main]

use std::cell::RefCell;

// One reply a line. A line that starts with `!` is an error.
libfuzzer_sys::fuzz_target!(|replies: &[u8]| {
    for payload in fuzz::PAYLOADS {
        let lines = RefCell::new(replies.split(|&byte| byte == b'\n').cycle());
        fuzz::validate(payload.as_bytes(), &|_, _| match lines.borrow_mut().next().unwrap() {
            [b'!', error @ ..] => Err(String::from_utf8_lossy(error).into()),
            reply => Ok(reply.into()),
        });
    }
});
