/** From a string or messages to tokens. */

import type { Template } from "../../../wasm/template/template.js";
import type { Message } from "../../chat/types.js";
import { SottoError } from "../../errors.js";
import type { Assets } from "../../protocol.js";
import type { Engine } from "../engine.js";
import { instantiate } from "../modules.js";

/** Few texts have more characters than this for each token. */
const CHARACTERS_A_TOKEN = 8;

export class Prompts {
  readonly #engine: Engine;
  /** A template is compiled on first use, so that a broken one leaves raw prompts working. */
  readonly #compile: (() => Template) | undefined;
  #template: Template | undefined;

  static async load(engine: Engine, assets: Assets): Promise<Prompts> {
    const found: { source: string; bos: string; eos: string } | undefined = engine.model.template();
    if (!found) return new Prompts(engine);
    const { Template } = (await instantiate(assets, "template")).bindings;
    return new Prompts(engine, () => new Template(found.source, found.bos, found.eos));
  }

  private constructor(engine: Engine, compile?: () => Template) {
    this.#engine = engine;
    this.#compile = compile;
  }

  /**
   * Tokenizes ever longer starts of a long prompt, and throws once one is twice the context. The
   * whole of it could take a hundred bytes of memory for each character.
   */
  refuseIfFarTooLong(input: string | Message[]): void {
    const { model } = this.#engine;
    const context = model.contextLength();
    const text = typeof input === "string" ? input : input.map(({ content }) => content).join(" ");
    for (let length = 2 * context * CHARACTERS_A_TOKEN; length < text.length; length *= 2) {
      const count = model.encode(text.slice(0, length), false).length;
      if (count <= 2 * context) continue;
      const problem = `The prompt has over ${count} tokens, and the context holds ${context}`;
      throw new SottoError(
        "context-overflow",
        `${problem}. Shorten it, or raise \`contextLength\`.`,
      );
    }
  }

  encode(input: string | Message[]): Uint32Array {
    if (typeof input === "string") return this.#engine.model.encode(input, false);
    this.#template ??= this.#compile?.();
    if (!this.#template) {
      const advice = "Give the prompt as a string, or load an instruction-tuned model.";
      throw new SottoError("invalid-option", `This model has no chat template. ${advice}`);
    }
    const roles = input.map(({ role }) => role);
    const contents = input.map(({ content }) => this.#engine.model.escapeSpecialTokens(content));
    return this.#engine.model.encode(this.#template.render(roles, contents, true), true);
  }
}
