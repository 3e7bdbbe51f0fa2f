// What scripts/inline.mjs writes after the compiler has run.

/** The modules of `page/`, and the layout library. */
export const script: string;
/** `page/style.css`. */
export const style: string;
/** A content security policy that allows those two, and nothing else. */
export const policy: string;
