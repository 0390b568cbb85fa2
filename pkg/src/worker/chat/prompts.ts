/** From a string or messages to tokens. */

import type { ChatModel } from "../../../wasm/cpu/cpu.js";
import type { Template } from "../../../wasm/template/template.js";
import type { Message } from "../../chat/types.js";
import { SottoError } from "../../errors.js";
import type { Assets } from "../../protocol.js";
import type { Engine } from "../engine.js";
import { instantiate } from "../modules.js";

export class Prompts {
  readonly #engine: Engine<ChatModel>;
  /** A template is compiled on first use, so that a broken one leaves raw prompts working. */
  readonly #compile: (() => Template) | undefined;
  #template: Template | undefined;

  static async load(engine: Engine<ChatModel>, assets: Assets): Promise<Prompts> {
    const found: { source: string; bos: string; eos: string } | undefined = engine.model.template();
    if (!found) return new Prompts(engine);
    const { Template } = (await instantiate(assets, "template")).bindings;
    return new Prompts(engine, () => new Template(found.source, found.bos, found.eos));
  }

  private constructor(engine: Engine<ChatModel>, compile?: () => Template) {
    this.#engine = engine;
    this.#compile = compile;
  }

  encode(input: string | Message[]): Uint32Array {
    if (typeof input === "string") return this.#engine.model.encode(input, false);
    this.#template ??= this.#compile?.();
    if (!this.#template) {
      const advice = "Give the prompt as a string, or load an instruction-tuned model.";
      throw new SottoError("invalid-option", `This model has no chat template. ${advice}`);
    }
    const roles = input.map(({ role }) => role);
    const contents = input.map(({ content }) => this.#engine.model.shield(content));
    return this.#engine.model.encode(this.#template.render(roles, contents, true), true);
  }
}
