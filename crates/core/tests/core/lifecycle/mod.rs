mod bench;
mod links;
mod operator;
mod properties;
mod switching;
mod watchdog;
