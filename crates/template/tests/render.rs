//! Templates against transformers, whose results `make_text_fixtures.py` writes.

use std::path::Path;

use serde::Deserialize;
use sotto_template::{Message, Template, TemplateError};

/// The text, or the message of `raise_exception`.
type Outcome = Result<String, String>;

#[derive(Deserialize)]
struct Renderings {
    /// Roles and contents, and whether the generation prompt is added.
    chats: Vec<(Vec<(String, String)>, bool)>,
    smollm2: Vec<Outcome>,
    templates: Vec<(String, Vec<Outcome>)>,
}

impl Renderings {
    fn read() -> Self {
        let fixture = include_str!("../../../tests/reference/fixtures/text/renderings.json");
        serde_json::from_str(fixture).unwrap()
    }

    fn check(&self, source: &str, outcomes: &[Outcome]) {
        let template = Template::new(source, Some("<|im_start|>"), Some("<|im_end|>")).unwrap();
        for ((chat, prompt), expected) in self.chats.iter().zip(outcomes) {
            let chat: Vec<_> =
                chat.iter().map(|(role, content)| Message { role, content }).collect();
            let outcome = template.render(&chat, *prompt).map_err(|error| match error {
                TemplateError::Refused(message) => message,
                error => panic!("{source}: {error}"),
            });
            assert_eq!(&outcome, expected, "{source}");
        }
    }
}

fn render(source: &str) -> Result<String, TemplateError> {
    Template::new(source, None, None)?.render(&[Message { role: "user", content: "Hi" }], true)
}

#[test]
fn smollm2() {
    let models = std::env::var_os("SOTTO_MODELS").expect("`npm test -- native` sets SOTTO_MODELS");
    let path = Path::new(&models).join("HuggingFaceTB/SmolLM2-135M-Instruct/tokenizer_config.json");
    let config: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let renderings = Renderings::read();
    renderings.check(config["chat_template"].as_str().unwrap(), &renderings.smollm2);
}

#[test]
fn the_constructs_of_other_models() {
    let renderings = Renderings::read();
    for (source, outcomes) in &renderings.templates {
        renderings.check(source, outcomes);
    }
}

#[test]
fn an_absent_token_is_undefined() {
    assert_eq!(render("{{ bos_token }}{{ eos_token is defined }}").unwrap(), "False");
}

#[test]
fn a_refusal_keeps_its_message_through_a_macro() {
    let result = render("{% macro no() %}{{ raise_exception('No.') }}{% endmacro %}{{ no() }}");
    assert!(matches!(result, Err(TemplateError::Refused(message)) if message == "No."));
}

#[test]
fn a_long_chat_is_within_the_limits() {
    let content = "word ".repeat(100);
    let turns = ["user", "assistant"].map(|role| Message { role, content: &content });
    for (source, _) in &Renderings::read().templates[..3] {
        let template = Template::new(source, Some("<s>"), Some("</s>")).unwrap();
        assert!(template.render(&turns.repeat(2000), true).unwrap().len() > 1_900_000);
    }
}

#[test]
fn broken_templates() {
    let nested = format!("{{{{ {}1{} }}}}", "(".repeat(5000), ")".repeat(5000));
    for source in ["{% if %}", "{{ 1", "{% generation %}", "{% include 'other' %}", &nested] {
        assert!(matches!(render(source), Err(TemplateError::Syntax(_))), "{source}");
    }
    let circular = "{% set n = namespace() %}{% set n.v = n %}{{ n }}";
    let endless = "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}";
    for source in ["{{ a.b.c }}", "{{ 1 | unheard_of }}", "{{ a | tojson }}", endless, circular] {
        assert!(matches!(render(source), Err(TemplateError::Render(_))), "{source}");
    }
    assert!(matches!(render(&"a".repeat(300_000)), Err(TemplateError::LongSource(_))));
}

#[test]
fn runaway_templates() {
    let grow = |step: &str, last: &str| {
        let each = format!("{{% for _ in range(50) %}}{{% set n.v = {step} %}}{{% endfor %}}");
        format!("{{% set n = namespace(v='a') %}}{each}{{{{ {last} }}}}")
    };
    let sources = [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% for a in range(20000) %}{{ 'a' * 1000 }}{% endfor %}",
        &grow("n.v ~ n.v", "1"),
        &grow("[n.v, n.v]", "n.v | tojson"),
        &grow("[n.v, n.v]", "n.v | trim"),
        &grow("[n.v, n.v]", "raise_exception(n.v)"),
        &grow("[n.v, n.v]", "n.v"),
    ];
    for source in sources {
        assert!(matches!(render(source), Err(TemplateError::Limit)), "{source}");
    }
}
