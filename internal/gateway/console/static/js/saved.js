// What the reader has typed, for the life of the tab. Two tenants may have records of one name.
import { tenant } from "./token.js";

const keyOf = (name) => `echo.${tenant}.${name}`;

export const load = (name) => JSON.parse(sessionStorage.getItem(keyOf(name)));

/** A value that is false or null drops it. */
export function save(name, value) {
  sessionStorage.removeItem(keyOf(name));
  try {
    if (value) sessionStorage.setItem(keyOf(name), JSON.stringify(value));
  } catch {
    // The storage is full. The page still has the value, until a reload.
  }
}
