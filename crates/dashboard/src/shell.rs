//! What someone with a shell on the server can do. All but `restore` work while it runs.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
    time::Duration,
};

use nixfleet_core::model::{access::Role, names::Handle};
use nixfleet_protocol::api::NewToken;
use nixfleet_support::{
    clock,
    files::{DirLock, create_private_dir},
    secret::Secret,
};

use crate::{
    Error,
    access::{self, Actor},
    config::Config,
    digest::Digest,
    owner::{file_is_handed_over, require_absent},
    store::{self, Account, Grant, Store},
};

const LOGIN_LINK_TIME: Duration = Duration::from_hours(1);

/// Prints a result. Unlike `println!`, it does not panic when that cannot be done.
pub fn say(line: impl Display) -> Result<(), Error> {
    writeln!(io::stdout(), "{line}")
        .map_err(|error| format!("cannot print the result: {error}").into())
}

pub fn prepare_data_dir(config: &Config) -> Result<(), Error> {
    let dir = &config.data_dir;
    create_private_dir(dir).map_err(|error| {
        format!(
            "cannot use `data_dir` {}: {error}; choose a directory that this user can write",
            dir.display()
        )
        .into()
    })
}

fn open(config: &Config) -> Result<Store, Error> {
    prepare_data_dir(config)?;
    if !Store::exists(&config.data_dir) {
        tracing::warn!(
            "starting a new database in {}; for another dashboard's, give its --config (the modules' \
             `sudo nixfleet-admin` does)",
            config.data_dir.display()
        );
    }
    Ok(Store::open(&config.data_dir)?)
}

pub fn create_token(config: &Config, token: NewToken) -> Result<(), Error> {
    let secret = open(config)?
        .atomically(|store| access::token::create(store, token, &Actor::shell(), clock::now()))?;
    say(secret.expose())
}

pub fn login_link(config: &Config, name: &Handle) -> Result<(), Error> {
    let link = open(config)?.atomically(|store| -> Result<_, Error> {
        if !store.has_accounts()? {
            store.save_account(&Account::new(name.clone(), Role::Admin, None, clock::now()))?;
        } else if store.account(name.as_str())?.is_none() {
            let known: Vec<_> =
                store.accounts()?.into_iter().map(|it| it.name.to_string()).collect();
            return Err(
                format!("there is no account {name}; name one of: {}", known.join(", ")).into()
            );
        }
        one_time_link(store, config, name, "login.link")
    })?;
    say(link)
}

/// Makes `name` an admin with no password, code or session, whatever it was before.
pub fn recover(config: &Config, name: &Handle) -> Result<(), Error> {
    let link = open(config)?.atomically(|store| {
        store.save_account(&Account::new(name.clone(), Role::Admin, None, clock::now()))?;
        store.end_sessions(name, None)?;
        one_time_link(store, config, name, "user.recover")
    })?;
    tracing::info!(
        "{name} is an admin with no password; open this link within an hour, and set one"
    );
    say(link)
}

pub fn backup(config: &Config, file: &Path) -> Result<(), Error> {
    if file_is_handed_over() {
        return Ok(store::back_up_into(&config.data_dir, &mut io::stdout(), file)?);
    }
    require_absent(file)?;
    Ok(store::back_up(&config.data_dir, file)?)
}

pub fn restore(config: &Config, file: &Path) -> Result<(), Error> {
    prepare_data_dir(config)?;
    let _stopped = DirLock::acquire(&config.data_dir)
        .map_err(|error| format!("{error}. Stop the dashboard to restore"))?;
    if file_is_handed_over() {
        store::restore_from(&mut io::stdin(), file, &config.data_dir)?;
    } else {
        store::restore(file, &config.data_dir)?;
    }
    open(config)?.append_audit(&Actor::shell().did(
        "database.restore",
        file.display(),
        clock::now(),
    ))?;
    tracing::info!("restored; rollouts will be paused, and no command will be sent again");
    Ok(())
}

fn one_time_link(
    store: &Store,
    config: &Config,
    name: &Handle,
    action: &str,
) -> Result<String, Error> {
    let (token, now) = (Secret::generate(""), clock::now());
    store.add_link(
        &Digest::of(token.expose()),
        &Grant::Login(name.clone()),
        now + LOGIN_LINK_TIME,
    )?;
    store.append_audit(&Actor::shell().did(action, name, now))?;
    let chosen_port = store.listening_at()?.filter(|_| config.listen.port() == 0);
    Ok(config.link(chosen_port.unwrap_or(config.listen), &format!("login/{}", token.expose())))
}
