//! Accounts and API tokens, for admins.

use clap::{ArgGroup, Subcommand, builder::TypedValueParser};
use nixfleet_core::model::{access::Role, names::Handle};
use nixfleet_protocol::api::{IssuedToken, NewToken, NewUser, TokenView, UserChange, UserView};
use nixfleet_support::config::Span;
use reqwest::Method;

use crate::{
    context::Context,
    error::Result,
    options::one_of,
    ui::{self, Table, words::date_and_time},
};

#[derive(Subcommand)]
pub enum UserCommand {
    /// List accounts
    List,
    /// Make an account; its password is read from the terminal or stdin
    Create {
        name: Handle,
        /// What it may do
        #[arg(long, value_parser = role())]
        role: Role,
    },
    /// Change an account, which ends its sessions
    #[command(group = ArgGroup::new("change").required(true).multiple(true))]
    Change {
        name: Handle,
        /// Give it this role
        #[arg(long, group = "change", value_parser = role())]
        role: Option<Role>,
        /// Read a new password from the terminal or stdin
        #[arg(long, group = "change")]
        password: bool,
        /// Turn its second factor off
        #[arg(long, group = "change")]
        disable_totp: bool,
    },
    /// Remove an account
    Remove { name: Handle },
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// List API tokens
    List,
    /// Make a token and print it, this once
    Create {
        name: Handle,
        /// What it may do
        #[arg(long, value_parser = role())]
        role: Role,
        /// How long it works, such as 90d [default: until it is revoked]
        #[arg(long, value_name = "DURATION")]
        expires_in: Option<Span>,
    },
    /// Revoke a token, and close whatever it has open
    Revoke { name: Handle },
}

fn role() -> impl TypedValueParser<Value = Role> {
    one_of(Role::ALL.iter().map(|it| it.as_str()))
}

pub async fn user(cx: &Context, command: UserCommand) -> Result<()> {
    match command {
        UserCommand::List => {
            let users: Vec<UserView> = cx.client.get("/users").await?;
            cx.ui.result(&users, || user_table(&users));
        }
        UserCommand::Create { name, role } => {
            let new = NewUser { name, role, password: ui::ask_new_password()? };
            let user: UserView = cx.client.post("/users", &new).await?;
            cx.ui.result(&user, || format!("{} can log in as {}", user.name, user.role));
        }
        UserCommand::Change { name, role, password, disable_totp } => {
            let password = password.then(ui::ask_new_password).transpose()?;
            let change = UserChange { role, password, disable_totp };
            cx.client.change(Method::PATCH, &format!("/users/{name}"), &change).await?;
            cx.ui.done(format!("{name} is changed, and must log in again"));
        }
        UserCommand::Remove { name } => {
            cx.client.call(Method::DELETE, &format!("/users/{name}")).await?;
            cx.ui.done(format!("{name} is removed"));
        }
    }
    Ok(())
}

pub async fn token(cx: &Context, command: TokenCommand) -> Result<()> {
    match command {
        TokenCommand::List => {
            let tokens: Vec<TokenView> = cx.client.get("/tokens").await?;
            cx.ui.result(&tokens, || token_table(&tokens));
        }
        TokenCommand::Create { name, role, expires_in } => {
            let expires_in_seconds = expires_in.map(|span| span.0.as_secs());
            let new = NewToken { name, role, expires_in_seconds };
            let issued: IssuedToken = cx.client.post("/tokens", &new).await?;
            cx.ui.result(&issued, || &issued.token);
        }
        TokenCommand::Revoke { name } => {
            cx.client.call(Method::DELETE, &format!("/tokens/{name}")).await?;
            cx.ui.done(format!("{name} is revoked"));
        }
    }
    Ok(())
}

fn user_table(users: &[UserView]) -> Table {
    let mut table = Table::with_heading(&["NAME", "ROLE", "TOTP", "CREATED"]);
    for user in users {
        let totp = if user.totp { "on" } else { "off" }.to_owned();
        let created = date_and_time(user.created_at);
        table.row([user.name.to_string(), user.role.to_string(), totp, created]);
    }
    table
}

fn token_table(tokens: &[TokenView]) -> Table {
    let mut table = Table::with_heading(&["NAME", "ROLE", "CREATED", "EXPIRES"]);
    for token in tokens {
        let expires = token.expires_at.map_or_else(|| "never".to_owned(), date_and_time);
        let created = date_and_time(token.created_at);
        table.row([token.name.to_string(), token.role.to_string(), created, expires]);
    }
    table
}
