//! What an unquoted YAML scalar means to kubectl, which follows YAML 1.1.

use serde_json::{Number, Value};

pub(super) fn resolve(text: String) -> Value {
    match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        other => number(other).map_or(Value::String(text), Value::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let digits = unsigned.replace('_', "");
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let integer = prefixes.into_iter().find_map(|(prefix, radix)| {
        let digits = digits.strip_prefix(prefix).filter(|digits| !digits.starts_with('+'))?;
        u64::from_str_radix(digits, radix).ok()
    });
    match integer {
        Some(integer) => Number::from_i128(i128::from(sign) * i128::from(integer)),
        None => Number::from_f64(f64::from(sign) * digits.parse::<f64>().ok()?),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_mean_what_they_mean_to_kubectl() {
        let read = |texts: &str| Value::from_iter(texts.split(' ').map(|it| resolve(it.into())));
        assert_eq!(read("off 0 -12 0644 0x1F 1_000"), json!([false, 0, -12, 420, 31, 1000]));
        assert_eq!(read("1.5 9007199254740993"), json!([1.5, 9_007_199_254_740_993_u64]));
        assert_eq!(read("1.2.3 100m - 2026-01-02"), json!(["1.2.3", "100m", "-", "2026-01-02"]));
    }
}
