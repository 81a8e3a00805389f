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
  const starts = (known) => wanted.every((start) => known.some((word) => word.startsWith(start)));
  const [letters, whole] = [wanted.join(""), own.join("")];
  if (areAlike(typed, name)) return 0;
  if (!letters) return name.includes(typed.trim()) ? 1 : -1;
  return [
    false,
    whole === letters,
    whole.startsWith(letters),
    starts(own),
    own
      .map((word) => [...word][0])
      .join("")
      .startsWith(letters),
    whole.includes(letters),
    starts([...own, ...told]),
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

/**
 * Returns a digit for each name. One that is a digit has that. `had` is each digit's last
 * name, which keeps it, and is brought up to date.
 */
export function keysFor(names, had) {
  if (names.length > MOST_KEYS) return [];
  const digits = [..."1234567890"];
  for (const digit of digits) if (names.includes(digit)) had[digit] = digit;
  return names.map((name) => {
    const own = digits.includes(name) ? name : digits.find((digit) => had[digit] === name);
    const isFree = (digit) => !names.includes(had[digit]);
    const key = own ?? digits.find((digit) => !(digit in had)) ?? digits.find(isFree);
    had[key] = name;
    return key;
  });
}

/** Says whether a name begins with these letters. */
export const begins = (name, typed) => words(name).join("").startsWith(words(typed).join(""));
