// The one draft of a plugin's settings. It lives in this tab, and nowhere else.

/** @returns {Draft | null} */
export const currentDraft = () => JSON.parse(sessionStorage.getItem("draft") ?? "null");

/** @param {Draft | null} draft */
export const keepDraft = (draft) => sessionStorage.setItem("draft", JSON.stringify(draft));
