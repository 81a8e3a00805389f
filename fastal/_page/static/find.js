// Finding a class from a few letters, and giving each of a few classes a key.

export const MOST_KEYS = 10;

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const words = (text) =>
  plain(text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2"))
    .split(/[^\p{L}\p{N}]+/u)
    .filter(Boolean);

/** Says whether two spellings are one class to the server. */
export function areAlike(one, other) {
  const folded = (text) => text.normalize("NFKC").trim().replace(/\s+/g, " ").toLowerCase();
  return folded(one) === folded(other);
}

/** Returns how well some letters fit a class: 0 is best, and -1 is not at all. */
function fit(typed, name, description) {
  const [wanted, own, told] = [typed, name, description].map(words);
  const begins = (known) => wanted.every((start) => known.some((word) => word.startsWith(start)));
  const [letters, whole] = [wanted.join(""), own.join("")];
  if (areAlike(typed, name)) return 0;
  if (!letters) return name.includes(typed.trim()) ? 1 : -1;
  return [
    false,
    whole === letters,
    whole.startsWith(letters),
    begins(own),
    own
      .map((word) => [...word][0])
      .join("")
      .startsWith(letters),
    whole.includes(letters),
    begins([...own, ...told]),
    letters.length > 1 && /[^\p{ASCII}]/u.test(letters) && told.join("").includes(letters),
  ].indexOf(true);
}

/** Returns the classes that fit, the best first. */
export function found(typed, classes) {
  return classes
    .map((one) => ({ one, rank: fit(typed, one.name, one.description) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank || a.one.name.length - b.one.name.length)
    .map(({ one }) => one);
}

/** Returns a digit for each name. One that is a digit has that. */
export function keysFor(names) {
  if (names.length > MOST_KEYS) return [];
  const free = [..."1234567890"].filter((digit) => !names.includes(digit));
  return names.map((name) => (/^[0-9]$/.test(name) ? name : free.shift()));
}
