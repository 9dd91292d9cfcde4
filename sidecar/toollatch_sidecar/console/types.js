// The types that all modules share. Only the type checker reads this file.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | EventListener>} Attributes */
/** @typedef {Record<string, string | undefined>} Params */
/** @typedef {{ toolset: string, conversation: string }} Where */
/** @typedef {{ view: string, toolset: string, params: Params }} Place */
/** @typedef {"good" | "bad" | "doubt" | "accent" | "plain"} Tone */
