// Four f16 values, on a device without `shader-f16`. The bytes are the same.

alias Halves = vec2u;

fn widen(halves: Halves) -> vec4f {
    return vec4f(unpack2x16float(halves.x), unpack2x16float(halves.y));
}

fn narrow(values: vec4f) -> Halves {
    let bounded = clamp(values, vec4f(-65504.0), vec4f(65504.0));
    return Halves(pack2x16float(bounded.xy), pack2x16float(bounded.zw));
}

fn halves_of(words: vec2u) -> Halves {
    return words;
}
