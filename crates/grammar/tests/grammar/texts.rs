//! Replies that a schema must take, beside near misses that it must not.

use serde_json::{Value, json};

use crate::model::takes;

#[track_caller]
fn check(schema: Value, good: &[&str], bad: &[&str]) {
    good.iter().for_each(|text| assert!(takes(&schema, text), "{schema} refuses {text}"));
    bad.iter().for_each(|text| assert!(!takes(&schema, text), "{schema} takes {text}"));
}

#[track_caller]
fn check_strings(schema: Value, good: &[&str], bad: &[&str]) {
    for text in good.iter().chain(bad) {
        assert_eq!(
            takes(&schema, &json!(text).to_string()),
            good.contains(text),
            "{schema}: {text}"
        );
    }
}

#[test]
fn nothing_pads_a_reply() {
    let options = json!({"whitespace_pattern": r"\s+", "lenient": true});
    let good = [r#"{"a":[1,2]}"#, r#" { "a" : [ 1 , 2 ] }"#, "6.02e23", "0.30000000000000004"];
    let bad = ["  1", "[1,  2]", "[\n1]", "[] ", "1 ", "1e999", "0.333333333333333333", "01", "1."];
    check(json!({"x-guidance": options}), &good, &bad);
    check(json!({"type": "integer"}), &["-9007199254740991", "0"], &["9007199254740992", "-0"]);
    check(json!({"type": "string"}), &[r#""a  \n\"😀""#], &[r#""\u0000""#, "\"\n\""]);
}

#[test]
fn ranges_are_exact() {
    let marks = [-1200, -1000, -105, -1, 0, 5, 50, 99, 100, 101, 995, 1000, 1234];
    for (min, max) in [(-1000, -1), (-105, 995), (0, 50), (5, 101), (100, 100), (99, 1000)] {
        let hundredths = |n: i32| f64::from(n) / 100.0;
        let integers = json!({"type": "integer", "minimum": min, "maximum": max});
        let decimals = json!({"exclusiveMinimum": hundredths(min - 1), "maximum": hundredths(max)});
        for n in marks.into_iter().chain([min - 1, max + 1]) {
            let inside = (min..=max).contains(&n);
            assert_eq!(takes(&integers, &n.to_string()), inside, "{n} in {integers}");
            assert_eq!(takes(&decimals, &hundredths(n).to_string()), inside, "{n} in {decimals}");
        }
    }
    check(json!({"exclusiveMaximum": 1}), &["0.999"], &["1", "0.99999999999999999"]);
    check(json!({"minimum": 0, "exclusiveMinimum": true}), &["0.1", "1e-30"], &["0", "0.0"]);
    check(json!({"multipleOf": 0.01}), &["19.99", "2.5", "-3"], &["0.001"]);
    check(json!({"multipleOf": 0.5}), &["1.5", "2", "2.0"], &["1.2"]);
}

#[test]
fn arrays_are_counted() {
    for (min, max) in [(0, 0), (0, 1), (2, 2), (1, 6), (5, 12)] {
        let schema = json!({"items": {"const": 1}, "minItems": min, "maxItems": max});
        for count in 0..14 {
            let text = json!(vec![1; count]).to_string();
            assert_eq!(takes(&schema, &text), (min..=max).contains(&count), "{text} in {schema}");
        }
    }
    check(json!({"maxItems": 1e18}), &["[]", "[1,2,3]"], &["[,]", "[1,]"]);
    let pair = json!([{"type": "null"}, {"type": "integer"}]);
    let (good, bad) = (["[null]", "[null,1]"], ["[1]", "[null,1,1]"]);
    check(json!({"prefixItems": pair, "items": false}), &good, &bad);
    check(json!({"items": pair, "additionalItems": false}), &good, &bad);
}

#[test]
fn unlisted_properties_are_written_only_where_invited() {
    let listed = json!({"a": {"type": "integer"}, "b": {"not": {}}});
    check(json!({"properties": listed}), &["{}", r#"{"a":1}"#], &[r#"{"c":1}"#, r#"{"b":1}"#, "1"]);
    check(
        json!({"properties": listed, "additionalProperties": true}),
        &[r#"{"a":1,"c":[],"d":""}"#],
        &[r#"{"a":1,"a":""}"#, r#"{"a":1,"\u0061":""}"#, r#"{"b":1}"#],
    );
    check(
        json!({"patternProperties": {"^n": {"type": "null"}}, "required": ["no"], "maxProperties": 2}),
        &[r#"{"no":null,"nil":null}"#],
        &[r#"{"no":1}"#, r#"{"no":null,"nil":1}"#, r#"{"no":null,"n":null,"nil":null}"#],
    );
    let keys = json!({"propertyNames": {"enum": ["a", "b"]}});
    check(keys, &[r#"{"a":1,"b":1}"#], &[r#"{"a":1,"a":1}"#, r#"{"c":1}"#]);
}

#[test]
fn keywords_combine() {
    let all = json!({"allOf": [
        {"properties": {"a": {"minimum": 2}}, "required": ["a"]},
        {"properties": {"a": {"type": "integer"}, "b": {"$ref": "#"}}},
    ]});
    check(all, &[r#"{"a":2,"b":{"a":3}}"#], &[r#"{"a":1}"#, r#"{"a":2.5}"#, r#"{"a":2,"b":{}}"#]);
    check(
        json!({"enum": [1, 7.0, "\u{1}", "long", [1], [null], {"a": 1}], "minimum": 2, "maxLength": 1, "items": {"type": "null"}}),
        &["7", r#""\u0001""#, "[null]", r#"{"a": 1}"#],
        &["1", r#""long""#, "[1]", "{}", "null"],
    );
    let either =
        json!({"oneOf": [{"type": "integer", "maximum": 0}, {"minimum": 1, "type": "number"}]});
    check(either, &["0", "1.5"], &["0.5"]);
    let dead_end = json!({"properties": {"a": {"$ref": "#/anyOf/0"}}, "required": ["a"]});
    check(json!({"anyOf": [dead_end, {"type": "null"}]}), &["null"], &["{}"]);
}

#[test]
fn references_resolve_within_the_nearest_id() {
    let inner = json!({"$id": "inner", "$ref": "#/$defs/v", "$defs": {"v": {"const": 1}}});
    let definitions = json!({"a/b é": inner, "v": {"const": 2}});
    check(json!({"$ref": "#/$defs/a~1b%20%C3%A9", "$defs": definitions}), &["1"], &["2"]);
}

#[test]
fn patterns_read_as_in_javascript() {
    let pattern = |pattern: &str| json!({"pattern": pattern});
    check_strings(pattern(r"b\d"), &["b1", "ab1\n"], &["b", "b٣"]);
    check_strings(pattern("^a|b$"), &["ax", "xb"], &["xa", "bx"]);
    check_strings(pattern(r"^[\w-.[&&]+\/.$"), &["a-.[&/é"], &["é/a", "a/\r"]);
    check_strings(pattern(r"^\p{Lu}[^]$"), &["É\n"], &["é\n"]);
    check_strings(pattern(r"^(?=.*\d)(?!.*\.\.)[a-z\d.]+$"), &["a.1"], &["a.b", "a..1"]);
    check_strings(pattern(r"^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$"), &["-1.5"], &["", "-."]);
}

#[test]
fn formats() {
    let format = |name: &str| json!({"type": "string", "format": name});
    let days = ["2023-02-29", "1900-02-29", "2023-04-31", "0000-01-01"];
    check_strings(format("date"), &["2024-02-29", "2000-02-29", "1999-12-31"], &days);
    check_strings(format("date-time"), &["2024-01-30T23:59:00.5+01:00"], &["2024-01-30T23:59:00"]);
    check_strings(format("duration"), &["P1DT2H30M", "P2W"], &["P", "P1DT"]);
    check_strings(format("email"), &["a.b+c@mail.example.org"], &["a..b@example.org", "a@b"]);
    check_strings(
        format("uri"),
        &["https://example.org:80/a%20b/?q=1#c", "urn:a:b"],
        &["a b", "/"],
    );
    check_strings(format("uri-reference"), &["../a?b", "/a"], &["a b"]);
    let zod = json!({"format": "ends_with", "allOf": [{"pattern": "^a.*"}, {"pattern": ".*b$"}]});
    check_strings(zod, &["axb"], &["ax", "xb"]);
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    check_strings(format("uuid"), &[uuid], &[&uuid[1..]]);
    check_strings(format("uuid4"), &[&uuid.replace("12d3", "42d3")], &[uuid]);
}
