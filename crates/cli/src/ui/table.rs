//! Columns that line up, whatever colours their cells have.

use std::fmt;

use console::measure_text_width;

use super::{dim, safe};

#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn with_heading(heading: &[&str]) -> Self {
        Self { rows: vec![heading.iter().map(dim).collect()] }
    }

    /// A cell keeps to its line, so that text from a host cannot pose as another row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        let flat = cells.into_iter().map(|cell| safe(&cell.replace(['\n', '\t'], " ")));
        self.rows.push(flat.collect());
    }

    /// Adds a row of a list of names and values, unless there is no value.
    pub fn field(&mut self, name: &str, value: Option<impl fmt::Display>) {
        if let Some(value) = value {
            self.row([dim(name), value.to_string()]);
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths = vec![0; self.rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = measure_text_width(cell).max(*width);
            }
        }
        for row in &self.rows {
            let mut line = String::new();
            for (cell, width) in row.iter().zip(&widths) {
                line += cell;
                line += &" ".repeat(width - measure_text_width(cell) + 2);
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_a_cell_keeps_to_its_line() {
        let mut table = Table::default();
        table.row(["größe".to_owned(), "one\ntwo\u{1b}[2J".to_owned()]);
        table.row(["db".to_owned(), "three".to_owned()]);
        assert_eq!(table.to_string(), "größe  one two\ndb     three\n");
    }
}
