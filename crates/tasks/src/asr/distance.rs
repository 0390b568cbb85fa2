//! The edit distance between a fixed text and one that grows.

pub struct Distance<'a> {
    fixed: &'a [char],
    /// From the letters so far to each start of the fixed text.
    row: Vec<usize>,
}

/// Its letters and digits in lower case.
pub fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

impl<'a> Distance<'a> {
    pub fn to(fixed: &'a [char]) -> Self {
        Self { fixed, row: (0..=fixed.len()).collect() }
    }

    /// Adds the [`letters`] of `text`, and gives the distance.
    pub fn after(&mut self, text: &str) -> usize {
        let row = &mut self.row;
        for letter in letters(text) {
            let mut diagonal = row[0];
            row[0] += 1;
            for (at, &other) in self.fixed.iter().enumerate() {
                let least =
                    (diagonal + usize::from(letter != other)).min(row[at].min(row[at + 1]) + 1);
                diagonal = std::mem::replace(&mut row[at + 1], least);
            }
        }
        row[self.fixed.len()]
    }

    /// How many letters have been added.
    pub fn length(&self) -> usize {
        self.row[0]
    }
}
