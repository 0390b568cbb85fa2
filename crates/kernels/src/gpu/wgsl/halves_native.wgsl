// Four f16 values, on a device with `shader-f16`. They are widened before any arithmetic.

alias Halves = vec4<f16>;

fn widen(halves: Halves) -> vec4f {
    return vec4f(halves);
}

fn narrow(values: vec4f) -> Halves {
    return Halves(clamp(values, vec4f(-65504.0), vec4f(65504.0)));
}

fn halves_of(words: vec2u) -> Halves {
    return bitcast<Halves>(words);
}
