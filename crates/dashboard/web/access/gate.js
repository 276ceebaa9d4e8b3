// What is shown before there is a session: the login form, first-account setup and one-time links.

/** @import { Content } from "../lib/dom.js" */
/** @import { View } from "../lib/redraw.js" */
import { ApiError, apiError } from "../api/client.js";
import { logIn, refreshSession, session } from "../api/session.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { href, replace } from "../lib/route.js";
import { codeField, field, form, newPassword, submitButton } from "../ui/form.js";
import { prose } from "../ui/parts.js";

/** @param {string} title @param {Content[]} body */
function gate(title, ...body) {
  return h(
    "main.gate",
    h("p.brand", h("img", { src: "assets/icon.svg", alt: "" }), "NixFleet"),
    h("div.card", h("h1", title), body),
  );
}

const username = () => field("Name", "username", { autocomplete: "username", autofocus: true });

/** @param {string} [notice] @returns {View} */
export function loginView(notice) {
  let needsCode = false;
  const view = form(async (value, element) => {
    const credentials = { username: value("username").trim(), password: value("password") };
    try {
      await logIn("session", { ...credentials, totp: value("code").replace(/\s/g, "") || null });
    } catch (thrown) {
      if (needsCode || apiError(thrown).code !== "totp_required") throw thrown;
      needsCode = true;
      redraw(() => element.code.focus());
    }
  });

  return () => {
    if (session.absence === "asking") return null;
    if (session.absence === "unreachable") {
      return gate("The dashboard cannot be reached", h("p.soft", "Trying again…"));
    }
    if (session.absence === "setup_required") {
      return gate(
        "There is no account yet",
        notice && h("p.refusal", { role: "alert" }, prose(notice)),
        h(
          "p",
          "Open the link that the dashboard printed when it started, to create the first one.",
        ),
        h(
          "p.soft",
          "On its host, ",
          h("code", "sudo nixfleet-admin login-link"),
          " also lets you in. Without the modules, that is ",
          h("code", "nixfleet-dashboard --config FILE login-link"),
          ".",
        ),
      );
    }
    return gate(
      "Log in",
      notice && h("p.refusal", { role: "alert" }, prose(notice)),
      view(
        [
          username(),
          field("Password", "password", { type: "password", autocomplete: "current-password" }),
          needsCode && codeField(),
        ],
        submitButton("Log in"),
      ),
    );
  };
}

/** @param {string} token @returns {View} */
export function setupView(token) {
  const view = form(async (value) => {
    if (value("password") !== value("again")) {
      throw new ApiError(400, { code: "bad_request", message: "The two passwords differ." });
    }
    await logIn("setup", {
      token,
      username: value("username").trim(),
      password: value("password"),
    });
    replace(href.fleet());
    redraw();
  });
  return () =>
    gate(
      "Create the first account",
      h("p.soft", "It will be an admin, and can add the others."),
      view(
        [
          username(),
          newPassword("Password", "password"),
          newPassword("Password again", "again", { hint: undefined }),
        ],
        submitButton("Create account"),
      ),
    );
}

/** Spends a one-time link, and takes it out of the address bar and the history.
 * @param {string} token @returns {Promise<string | undefined>} Why it did not work. */
export async function useLoginLink(token) {
  replace(href.fleet());
  try {
    await logIn("session/link", { token });
    return undefined;
  } catch (thrown) {
    await refreshSession();
    return apiError(thrown).message;
  }
}
