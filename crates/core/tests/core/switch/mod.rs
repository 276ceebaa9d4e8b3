mod bench;
mod checks;
mod trials;
mod versions;
