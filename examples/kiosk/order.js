// Takes a spoken coffee order. The model reads it back an item at a time, and can only choose from
// the menu.

export const MENU = {
  size: [
    "small",
    "medium",
    "large",
    "eight ounce",
    "twelve ounce",
    "sixteen ounce",
    "twenty ounce",
  ],
  roast: ["light roast", "medium roast", "dark roast"],
  shots: ["single shot", "double shot", "triple shot"],
  drink: [
    ...["americano", "cappuccino", "espresso", "latte", "mocha", "iced mocha"],
    ...["drip coffee", "house coffee", "iced coffee", "coffee"],
  ],
  milk: ["skim milk", "whole milk", "soy milk", "almond milk", "milk", "cream"],
  sugar: ["brown sugar", "sugar", "sweetener"],
};
/** Of milk and sugar. */
const AMOUNTS = ["some ", "a bit of ", "a little bit of ", "a lot of ", "lots of "];

/**
 * Whisper's `prompt`, so that it spells the menu's words as the menu does. Where all speech is on
 * the menu, that gets more orders right than `vocabulary`.
 */
export const SPELLINGS = Object.values(MENU)
  .map((items) => `${items.join(", ")}.`)
  .join(" ");

/** A small model learns more from examples than from instructions. They stay in the prefix cache. */
const EXAMPLES = [
  [
    "I'd like a large dark roast latte with some soy milk.",
    "large, dark roast, latte, some soy milk.",
  ],
  [
    "Get me a 20 ounce medium roast coffee with a little bit of sugar.",
    "twenty ounce, medium roast, coffee, a little bit of sugar.",
  ],
  [
    "Can I have a double shot, 16 ounce iced mocha, with a lot of sweetener and cream?",
    "double shot, sixteen ounce, iced mocha, a lot of sweetener, cream.",
  ],
  ["Brew a triple shot of a merry cano.", "triple shot, americano."],
  [
    "I want a light roast, medium house coffee with a bit of milk and brown sugar.",
    "light roast, medium, house coffee, a bit of milk, brown sugar.",
  ],
].flatMap(([said, items]) => [
  { role: "user", content: said },
  { role: "assistant", content: items },
]);
const SYSTEM = { role: "system", content: "Repeat every item of the order." };

/**
 * The items that the order may hold. The fewer the choices, the sooner and the surer the answer.
 * @param {string} said
 * @returns {{ part: string, item: string }[]}
 */
function shortlist(said) {
  const hears = (words) => said.toLowerCase().includes(words);
  const withAmount = (item) => (AMOUNTS.find((amount) => hears(amount + item)) ?? "") + item;
  return Object.entries(MENU).flatMap(([part, items]) =>
    items
      .filter((item) => part === "drink" || hears(item.split(" ").at(-1).slice(0, 4)))
      .map((item) => ({ part, item: ["milk", "sugar"].includes(part) ? withAmount(item) : item })),
  );
}

/**
 * @param {import("sotto").Chat} chat
 * @param {string} said
 * @returns {Promise<Record<string, string>>} The item of each part of the menu that was asked for.
 */
export async function takeOrder(chat, said) {
  const messages = [SYSTEM, ...EXAMPLES, { role: "user", content: said }];
  const order = {};
  for (let open = shortlist(said); open.length > 0; ) {
    const taken = Object.values(order);
    const choices = open.map(({ item }) => [...taken, item].join(", "));
    // The model tends to stop early, so it may not while an item was plainly said.
    const unread = taken.reduce((text, item) => text.replace(item, ""), said.toLowerCase());
    const isMissing = !order.drink || open.some(({ item }) => unread.includes(item));
    if (!isMissing) choices.push(`${taken.join(", ")}.`);
    const { text } = await chat.generate(messages, { choices });
    const chosen = open[choices.indexOf(text)];
    if (!chosen) break;
    order[chosen.part] = chosen.item;
    open = open.filter(({ part }) => part !== chosen.part);
  }
  return order;
}
