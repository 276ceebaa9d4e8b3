import { recall, remember } from "../lib/remember.js";

const THEMES = { system: "Match the system", light: "Light", dark: "Dark" };

export function restoreTheme() {
  document.documentElement.dataset.theme = recall("localStorage", "theme") ?? "system";
}

/** @returns {import("./menu.js").MenuItem[]} */
export function themeItems() {
  const { dataset } = document.documentElement;
  return Object.entries(THEMES).map(([theme, label]) => ({
    label,
    checked: dataset.theme === theme,
    run: () => {
      dataset.theme = theme;
      remember("localStorage", "theme", theme);
    },
  }));
}
