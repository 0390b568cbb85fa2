/** Questions, and answers in their words. */
export const ANSWERS = [
  ["Should I delete the file?", "No, don't delete the file."],
  ["Would you like the morning flight or the evening flight?", "The evening flight."],
  ["Shall I send fifty dollars?", "Send fifteen dollars."],
  ["Say after me, the weather is lovely today.", "The weather is lovely today."],
  ["Is it the red one or the green one?", "The green one."],
  ["Do you want to continue?", "Yes, continue."],
  ["Good morning.", "Good morning."],
];

/** Long sentences, and questions in their words that are asked over them. */
export const INTERRUPTIONS = [
  [
    "Jupiter is a gas giant, and it has more moons than any planet that is nearer to the sun.",
    "What is a gas giant?",
  ],
  [
    "The office opens at nine in the morning and stays open until six on every day but Sunday.",
    "Nine in the morning?",
  ],
  [
    "Saturn is the second largest planet in the solar system and you can see it without a telescope.",
    "What is the largest planet in the solar system?",
  ],
];
