//! What `nix-store --gc` says.

/// The paths and the bytes of a line such as `12 store paths deleted, 3.50 MiB freed`.
pub fn totals(output: &str) -> (u64, u64) {
    let read = |line: &str| {
        let (paths, size) = line.strip_suffix(" freed")?.split_once(" store paths deleted, ")?;
        let (number, unit) = size.trim().split_once(' ')?;
        let power = ["KiB", "MiB", "GiB", "TiB"].iter().zip(1..).find(|(it, _)| **it == unit)?.1;
        let bytes = number.parse::<f64>().ok()? * 1024_f64.powi(power);
        Some((paths.parse().ok()?, bytes as u64))
    };
    output.lines().find_map(read).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_of_nix_has_its_own_units() {
        assert_eq!(totals("12 store paths deleted, 3.50 MiB freed\n"), (12, 7 << 19));
        assert_eq!(totals("note\n1 store paths deleted, 2.0 GiB freed\n"), (1, 2 << 30));
        assert_eq!(totals("many store paths deleted, 2.0 GiB freed\n"), (0, 0));
    }
}
