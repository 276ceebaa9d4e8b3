mod bench;
mod decisions;
mod go_ahead;
mod links;
mod operator;
mod properties;
mod switching;
mod watchdog;
