use std::process::ExitCode;

fn main() -> ExitCode {
    let stamps = [option_env!("NIXFLEET_SOURCE_COMMIT"), option_env!("NIXFLEET_GIT_COMMIT")];
    let stamp = stamps.into_iter().flatten().find(|stamp| !stamp.is_empty());
    nixfleet_agent::cli::main(stamp.unwrap_or("unknown"))
}
