/** What participants read. `study/starter/words.toml` holds every key, with its English default. */

const RIGHT_TO_LEFT_LETTER = /[\u0590-\u08ff]/;

let words: Record<string, string> = {};

export function useWords(texts: Record<string, string>): void {
  words = texts;
}

/** The text for a key, with each {placeholder} filled in. */
export function say(key: string, values: Record<string, string | number> = {}): string {
  const text = words[key] ?? key;
  // Unless it is isolated, right-to-left text reorders a value such as -3 or +44 20 7946.
  const [open, close] = RIGHT_TO_LEFT_LETTER.test(text) ? ["\u2068", "\u2069"] : ["", ""];
  return text.replace(/\{(\w+)\}/g, (_, name) => `${open}${values[name]}${close}`);
}

/** An amount as the study's language writes it, such as £1.50 or 1,50 €. */
export function money(cents: number, currency: string): string {
  return (cents / 100).toLocaleString(words["page.language"], { style: "currency", currency });
}

export function localNumber(value: number): string {
  return value.toLocaleString(words["page.language"]);
}

/** A moment, given in seconds since 1970, in this browser's time zone and the study's language. */
export function dateAndTime(seconds: number): string {
  return new Date(1000 * seconds).toLocaleString(words["page.language"], {
    weekday: "long",
    day: "numeric",
    month: "long",
    hour: "numeric",
    minute: "2-digit",
    timeZoneName: "short",
  });
}

/**
 * A number typed in the digits of any script, or NaN. A comma or a point may mark its decimals,
 * except that 1,000 in English and 1.000 in German could mean a thousand.
 */
export function readNumber(typed: string): number {
  const text = typed
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "") // invisible marks, such as those that set the direction
    .replace(/\p{Nd}/gu, asciiDigit)
    .replace("−", "-")
    .replace("\u060c", ",") // the Arabic comma
    .trim();
  const grouped = text.match(/^[-+]?[1-9]\d{0,2}([.,])\d{3}$/);
  if (grouped && !(0.5).toLocaleString(words["page.language"]).includes(grouped[1])) return NaN;
  const plain = text.replace(/[,\u066b]/, "."); // U+066B is the Arabic decimal separator
  return /^[-+]?\d*\.?\d+$/.test(plain) ? Number(plain) : NaN;
}

/** Unicode keeps each script's digits together, in order from 0 to 9. */
function asciiDigit(digit: string): string {
  const code = digit.codePointAt(0) as number;
  let before = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(code - before - 1))) before++;
  return String(before % 10);
}
