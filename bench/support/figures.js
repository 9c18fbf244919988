export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Three significant digits, which is more than the noise allows. */
export const show = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
