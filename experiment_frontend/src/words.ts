/** What participants read. `study/starter/words.toml` holds every key, with its English default. */

let words: Record<string, string> = {};

export function useWords(texts: Record<string, string>): void {
  words = texts;
}

/** The text for a key, with each {placeholder} filled in. */
export function say(key: string, values: Record<string, string | number> = {}): string {
  return (words[key] ?? key).replace(/\{(\w+)\}/g, (_, name) => String(values[name]));
}

/** An amount as the study's language writes it, such as £1.50 or 1,50 €. */
export function money(cents: number, currency: string): string {
  return (cents / 100).toLocaleString(words["page.language"], { style: "currency", currency });
}

/**
 * A typed number, or NaN. A comma or a point may mark its decimals, except that 1,000 in English
 * and 1.000 in German could mean a thousand.
 */
export function readNumber(typed: string): number {
  const text = typed.normalize("NFKC").trim().replace("−", "-");
  const grouped = text.match(/^[-+]?[1-9]\d{0,2}([.,])\d{3}$/);
  if (grouped && !(0.5).toLocaleString(words["page.language"]).includes(grouped[1])) return NaN;
  return /^[-+]?\d*[.,]?\d+$/.test(text) ? Number(text.replace(",", ".")) : NaN;
}
