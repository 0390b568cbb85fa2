use sotto_text::{Detokenizer, whole_characters};

fn with_stops(stops: &[&str]) -> Detokenizer {
    Detokenizer::new(stops.iter().map(|&stop| stop.into()).collect())
}

#[test]
fn text_is_held_only_while_it_may_be_a_stop() {
    let mut text = with_stops(&["\nUser:"]);
    let parts = ["Hi\n", "Us", "ually\nU", "ser: more", "more"].map(|s| text.push(s.as_bytes()));
    assert_eq!(parts, ["Hi", "", "\nUsually", "", ""]);
    assert!(text.is_stopped());
    assert_eq!(text.finish(), "");
}

#[test]
fn a_character_comes_with_its_last_byte() {
    let mut text = with_stops(&[]);
    let parts: Vec<_> = "🎉".bytes().map(|byte| text.push(&[byte])).collect();
    assert_eq!(parts, ["", "", "", "🎉"]);
}

#[test]
fn any_cuts_give_the_text_before_the_earliest_stop() {
    let mut rng = fastrand::Rng::with_seed(3);
    let atoms = ["a", "a", "b", "é", "好", "🎉"];
    let word = |rng: &mut fastrand::Rng, longest| -> String {
        (0..rng.usize(..=longest)).map(|_| rng.choice(atoms).unwrap()).collect()
    };
    for _ in 0..20_000 {
        let stops: Vec<_> = (0..rng.usize(..4)).map(|_| word(&mut rng, 4)).collect();
        let mut bytes = word(&mut rng, 16).into_bytes();
        for _ in 0..rng.usize(..3) {
            bytes.insert(rng.usize(..=bytes.len()), rng.u8(0x80..));
        }
        let whole = whole_characters(&bytes);
        let stop = stops.iter().filter(|s| !s.is_empty()).filter_map(|s| whole.find(s)).min();

        let (mut text, mut streamed) = (Detokenizer::new(stops.clone()), String::new());
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            streamed += &text.push(rest.split_off(..rng.usize(..=rest.len().min(6))).unwrap());
        }
        streamed += &text.finish();
        assert_eq!(streamed, whole[..stop.unwrap_or(whole.len())], "{stops:?} in {bytes:?}");
        assert_eq!(text.is_stopped(), stop.is_some(), "{stops:?} in {bytes:?}");
    }
}
