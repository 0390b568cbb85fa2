//! Whatever a model picks from the masks, a reply that finishes is valid.

use std::collections::HashSet;
use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};

use crate::model::walk;

fn check(schema: Value, is_valid: impl Fn(&Value) -> Option<bool>) {
    let mut random = fastrand::Rng::with_seed(7);
    let replies = HashSet::<_>::from_iter((0..20).map(|_| walk(&schema, &mut random)));
    assert!(replies.len() > 1, "{schema} has one reply");
    for reply in replies {
        let value = serde_json::from_str(&reply).unwrap_or_else(|error| panic!("{reply}: {error}"));
        assert_eq!(is_valid(&value), Some(true), "{reply} for {schema}");
    }
}

#[test]
fn any_value() {
    check(json!({}), |value| Some(value.as_f64().is_none_or(f64::is_finite)));
}

#[test]
fn a_record() {
    let schema = json!({
        "type": "object",
        "properties": {
            "name": {"type": "string", "minLength": 2, "maxLength": 5},
            "age": {"type": ["integer", "null"], "minimum": 18, "exclusiveMaximum": 120},
            "tags": {"type": "array", "items": {"enum": ["中", "a\"b"]}, "minItems": 1, "maxItems": 3},
            "ok": {"type": "boolean"},
        },
        "required": ["name", "age", "tags"],
    });
    check(schema, |value| {
        let tags = value["tags"].as_array()?;
        Some(
            (2..=5).contains(&value["name"].as_str()?.chars().count())
                && (value.get("age")?.is_null() || (18..120).contains(&value["age"].as_i64()?))
                && (1..=3).contains(&tags.len())
                && tags.iter().all(|tag| tag == "中" || tag == "a\"b")
                && value.as_object()?.len() == 3 + usize::from(value["ok"].is_boolean()),
        )
    });
}

#[test]
fn a_recursive_tagged_union() {
    fn is_tree(value: &Value) -> Option<bool> {
        match value["kind"].as_str()? {
            "leaf" => Some(value["size"].as_u64()? <= 9),
            "pair" => {
                Some(is_tree(&value["left"])? && value.get("right").map_or(Some(true), is_tree)?)
            }
            _ => None,
        }
    }
    let schema = json!({
        "oneOf": [{"$ref": "#/$defs/Leaf"}, {"$ref": "#/definitions/Pair"}],
        "discriminator": {"propertyName": "kind"},
        "$defs": {"Leaf": {
            "type": "object",
            "properties": {"kind": {"const": "leaf"}, "size": {"type": "integer", "minimum": 0, "maximum": 9}},
            "required": ["kind", "size"],
        }},
        "definitions": {"Pair": {
            "type": "object",
            "properties": {"kind": {"const": "pair"}, "left": {"$ref": "#"}, "right": {"$ref": "#"}},
            "required": ["kind", "left"],
        }},
    });
    check(schema, is_tree);
}

#[test]
fn a_map_beside_a_named_property() {
    let schema = json!({
        "properties": {"a": {"type": "null"}},
        "propertyNames": {"pattern": "^[ab]{1,2}$"},
        "additionalProperties": {"type": "boolean"},
        "minProperties": 1,
    });
    check(schema, |value| {
        let fits = |(key, value): (&String, &Value)| match &key[..] {
            "a" => value.is_null(),
            key => ["b", "aa", "ab", "ba", "bb"].contains(&key) && value.is_boolean(),
        };
        Some(value != &json!({}) && value.as_object()?.iter().all(fits))
    });
}

#[test]
fn numbers_stay_in_range_once_parsed() {
    for (min, max) in [(0.0, 0.5), (-0.25, 0.0), (0.999, 1.0), (-1e3, 12.75), (1e15, 1e300)] {
        let schema = json!({"type": "number", "exclusiveMinimum": min, "exclusiveMaximum": max});
        check(schema, |value| Some(min < value.as_f64()? && value.as_f64()? < max));
    }
    check(json!({"type": "integer", "multipleOf": 7}), |value| Some(value.as_i64()? % 7 == 0));
    check(json!({"multipleOf": 0.25, "minimum": -3, "maximum": 3}), |value| {
        Some(value.as_f64()? % 0.25 == 0.0 && value.as_f64()?.abs() <= 3.0)
    });
}

#[test]
fn patterns_and_formats() {
    check(json!({"pattern": r#"^[^"\\a-z]{3}$"#}), |value| {
        let text = value.as_str()?;
        Some(text.chars().count() == 3 && !text.contains(|c| matches!(c, '"' | '\\' | 'a'..='z')))
    });
    check(json!({"pattern": "é", "maxLength": 4}), |value| Some(value.as_str()?.contains('é')));
    check(json!({"format": "ipv4"}), |value| Some(value.as_str()?.parse::<Ipv4Addr>().is_ok()));
    check(json!({"format": "ipv6"}), |value| Some(value.as_str()?.parse::<Ipv6Addr>().is_ok()));
}
