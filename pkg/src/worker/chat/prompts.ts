/** From a string or messages to tokens. */

import type { ChatModel } from "../../../wasm/cpu/cpu.js";
import type { Template } from "../../../wasm/template/template.js";
import type { Message } from "../../chat/types.js";
import { SottoError } from "../../errors.js";
import type { Assets } from "../../protocol.js";
import { instantiate } from "../modules.js";

export class Prompts {
  readonly #model: ChatModel;
  /** A template is compiled on first use, so that a broken one leaves raw prompts working. */
  readonly #compile: (() => Template) | undefined;
  #template: Template | undefined;

  static async load(model: ChatModel, assets: Assets): Promise<Prompts> {
    const found: { source: string; bos: string; eos: string } | undefined = model.template();
    if (!found) return new Prompts(model);
    const { Template } = (await instantiate(assets, "template")).bindings;
    return new Prompts(model, () => new Template(found.source, found.bos, found.eos));
  }

  private constructor(model: ChatModel, compile?: () => Template) {
    this.#model = model;
    this.#compile = compile;
  }

  encode(input: string | Message[]): Uint32Array {
    if (typeof input === "string") return this.#model.encode(input, false);
    this.#template ??= this.#compile?.();
    if (!this.#template) {
      const advice = "Give the prompt as a string, or load an instruction-tuned model.";
      throw new SottoError("invalid-option", `This model has no chat template. ${advice}`);
    }
    const roles = input.map(({ role }) => role);
    const contents = input.map(({ content }) => this.#model.shield(content));
    return this.#model.encode(this.#template.render(roles, contents, true), true);
  }
}
