//! Schemas that cannot be used, and large ones that can, on a stack smaller than wasm's.

use serde_json::{Map, Value, json};
use sotto_grammar::limits::{
    MAX_ALTERNATIVES, MAX_MEMBERS, MAX_NESTING, MAX_SCHEMA_BYTES, MAX_SUBSCHEMAS,
};

use crate::model::VOCABULARY;

fn refusal(schema: impl ToString) -> Option<String> {
    let schema = schema.to_string();
    let compile = move || VOCABULARY.constrain(&schema).err().map(|error| error.to_string());
    std::thread::Builder::new().stack_size(768 << 10).spawn(compile).unwrap().join().unwrap()
}

#[track_caller]
fn refuses(schema: impl ToString, words: &str) {
    let message = refusal(schema).expect("the schema is refused");
    assert!(message.contains(words), "{message}");
}

fn numbered(count: usize, schema: impl Fn(usize) -> Value) -> Map<String, Value> {
    (0..count).map(|n| (n.to_string(), schema(n))).collect()
}

#[test]
fn a_keyword_that_cannot_be_enforced_is_named() {
    for (keyword, value) in [
        ("uniqueItems", json!(true)),
        ("not", json!({"const": 1})),
        ("if", json!({})),
        ("contains", json!({})),
        ("dependentRequired", json!({"a": ["b"]})),
        ("maxlength", json!(3)),
        ("format", json!("colour")),
        ("format", json!("cuid")),
        ("minProperties", json!(2)),
        ("minItems", json!(1e9)),
        ("multipleOf", json!(1e-12)),
        ("oneOf", json!([{"type": "integer"}, {"type": "number"}])),
        ("oneOf", json!([{"pattern": "a"}, {"type": "string", "pattern": "b"}])),
        ("oneOf", json!([{"required": ["a"]}, {"required": ["b"]}])),
        ("pattern", json!(r"(a)\1")),
        ("pattern", json!(r"\ba")),
        ("pattern", json!("(?<=a)b")),
        ("pattern", json!("((?!a).)*")),
        ("pattern", json!("a{999999999}")),
        ("pattern", json!("(".repeat(1000) + &")".repeat(1000))),
    ] {
        let options = json!({"lenient": true, "coerce_one_of": true});
        let schema = json!({"properties": {"p": {keyword: value}}, "x-guidance": options});
        refuses(schema, &format!("`{keyword}` at #/properties/p cannot be enforced"));
    }
}

#[test]
fn annotations_pass() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#", "$id": "urn:a", "title": "A",
        "description": "B", "default": {"if": 1}, "examples": [{"$ref": "c"}], "x-order": 1,
        "properties": {"not": {}, "$ref": {}},
    });
    assert_eq!(refusal(schema), None);
}

#[test]
fn a_malformed_schema() {
    refuses("{", "not JSON");
    refuses("[]", "# is not a schema");
    refuses(json!({"properties": {"é".repeat(300): 1}}), "é is not a schema");
    for keyword in ["type", "enum", "minimum", "maxItems", "required", "properties", "multipleOf"] {
        refuses(json!({keyword: "text"}), &format!("`{keyword}` at # must be"));
    }
}

#[test]
fn a_reference_that_leads_nowhere() {
    for target in ["https://example.invalid/a.json", "a.json#/b", "#/$defs/a", "#anchor", "#/%é"] {
        refuses(json!({"$ref": target}), target);
    }
    refuses(json!({"$ref": "#"}), "circle");
    refuses(json!({"anyOf": [{"allOf": [{"$ref": "#"}]}]}), "circle");
    refuses(json!({"properties": {"next": {"$ref": "#"}}, "required": ["next"]}), "circle");
    refuses(json!({"items": {"$ref": "#"}, "minItems": 1}), "circle");
}

#[test]
fn a_schema_that_nothing_meets() {
    for schema in [
        json!(false),
        json!({"enum": []}),
        json!({"type": "string", "const": 1}),
        json!({"type": "integer", "minimum": 0.1, "maximum": 0.9}),
        json!({"type": "integer", "minimum": 1, "maximum": 6, "multipleOf": 7}),
        json!({"type": "string", "pattern": "^a{3}$", "maxLength": 2}),
        json!({"type": "array", "minItems": 2, "maxItems": 1}),
        json!({"allOf": [{"type": "null"}, {"type": "string"}]}),
    ] {
        let outer = json!({"properties": {"a": {}, "b": schema}, "required": ["b"]});
        refuses(outer, "no value can be written for #/properties/b");
    }
}

#[test]
fn a_schema_that_blows_up() {
    refuses(" ".repeat(MAX_SCHEMA_BYTES + 1), "bytes");
    refuses(r#"{"items":"#.repeat(MAX_NESTING) + "{}" + &"}".repeat(MAX_NESTING), "nesting");
    refuses(json!({"anyOf": vec![true; MAX_SUBSCHEMAS]}), "subschemas");
    refuses(json!({"properties": numbered(MAX_MEMBERS + 1, |_| json!({}))}), "properties");
    refuses(json!({"allOf": vec![json!({"anyOf": [{}, {}]}); 60]}), "steps");
    refuses(
        json!({"anyOf": Vec::from_iter((0..=MAX_ALTERNATIVES).map(|n| json!({"const": n})))}),
        "2000 alternatives",
    );
    refuses(json!({"patternProperties": numbered(100, |_| json!({}))}), "`patternProperties`");
    let lookaheads = String::from_iter((0..100).map(|n| format!("(?=.*x{n})")));
    refuses(json!({"pattern": lookaheads}), "too complex");
    let patterns = Vec::from_iter((0..100).map(|n| json!({"pattern": format!("x{n}")})));
    refuses(json!({"allOf": patterns}), "too complex");
}

#[test]
fn large_schemas_within_the_limits() {
    let depth = MAX_NESTING - 1;
    assert_eq!(refusal(r#"{"items":"#.repeat(depth) + "{}" + &"}".repeat(depth)), None);
    assert_eq!(refusal(format!(r#"{{"const":{}{}}}"#, "[".repeat(depth), "]".repeat(depth))), None);
    assert_eq!(refusal(json!({"properties": numbered(MAX_MEMBERS, |_| json!({}))})), None);
    let ambiguous = json!({"anyOf": vec![json!({"items": {"$ref": "#"}}); 100]});
    assert_eq!(refusal(ambiguous), None);
    // Written out, this has 2^3000 subschemas.
    let next = |n: usize| json!({"$ref": format!("#/$defs/{}", n + 1)});
    let mut chain = numbered(3000, |n| json!({"allOf": [next(n), next(n)]}));
    chain.insert("3000".into(), json!({"type": "null"}));
    assert_eq!(refusal(json!({"$ref": "#/$defs/0", "$defs": chain})), None);
}
