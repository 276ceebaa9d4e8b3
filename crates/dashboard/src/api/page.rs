//! The web page: an empty shell, and the modules and styles that are embedded in the binary.

use axum::{
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, html};
use sha2::{Digest, Sha256};

use super::extract::Path;
use crate::problem::{Problem, Result};

#[derive(rust_embed::Embed)]
#[folder = "web"]
struct Assets;

const STYLESHEET: &str = "app.css";

/// The page.
#[utoipa::path(get, path = "/", responses((status = 200, content_type = "text/html")))]
pub async fn shell() -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { "NixFleet" }
                link rel="icon" href="assets/icon.svg";
                link rel="stylesheet" href={ "assets/" (STYLESHEET) };
                script type="module" src="assets/main.js" {}
                // With no bundler, this is what saves a round trip for each level of imports.
                @for module in Assets::iter().filter(|path| path.ends_with(".js")) {
                    link rel="modulepreload" href={ "assets/" (module) };
                }
            }
            body {
                noscript { "This page needs JavaScript. The nixfleet command does all that it can." }
            }
        }
    };
    Html(page.into_string())
}

/// One of the page's files.
#[utoipa::path(get, path = "/assets/{*path}", params(("*path" = String, Path)), responses((status = 200)))]
pub async fn asset(Path(path): Path<String>, headers: HeaderMap) -> Result<Response> {
    let mut file =
        Assets::get(&path).ok_or_else(|| Problem::not_found("there is no such file"))?.data;
    if path == STYLESHEET {
        file = with_imports(&String::from_utf8_lossy(&file)).into();
    }
    let kind = match path.rsplit_once('.') {
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => "application/octet-stream",
    };
    let tag = format!("\"{}\"", hex::encode(&Sha256::digest(&file)[..12]));
    let unchanged = headers
        .get(header::IF_NONE_MATCH)
        .is_some_and(|it| it.as_bytes().ends_with(tag.as_bytes()));
    let about =
        [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-cache"), (header::ETAG, &tag)];
    Ok(if unchanged {
        (StatusCode::NOT_MODIFIED, about).into_response()
    } else {
        (about, file).into_response()
    })
}

/// Joins the files that a list of `@import`s names. Left to the browser, they would queue behind
/// the modules, and hold up the first of those.
fn with_imports(list: &str) -> Vec<u8> {
    let names =
        list.lines().filter_map(|line| line.strip_prefix("@import \"")?.strip_suffix("\";"));
    names.filter_map(Assets::get).flat_map(|file| file.data.into_owned()).collect()
}
