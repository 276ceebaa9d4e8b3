// Preferences are a nicety: a browser that refuses storage still gets a working page.

/** @typedef {"localStorage" | "sessionStorage"} Area */

/** @param {Area} area @param {string} key */
export function recall(area, key) {
  try {
    return window[area].getItem(`nixfleet.${key}`);
  } catch {
    return null;
  }
}

/** @param {Area} area @param {string} key @param {string} value */
export function remember(area, key, value) {
  try {
    window[area].setItem(`nixfleet.${key}`, value);
  } catch {
    // The choice then lasts until the page is left.
  }
}
