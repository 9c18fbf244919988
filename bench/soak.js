// Long runs that fail if something grows: npm run soak -- [runs] [conversations]
const PARTS = ["runs", "conversations"];
const chosen = process.argv.slice(2);
const stranger = chosen.find((name) => !PARTS.includes(name));
if (stranger) throw new Error(`There is no soak "${stranger}"; use one of: ${PARTS.join(", ")}`);
for (const name of chosen.length > 0 ? chosen : PARTS) await import(`./soak/${name}.js`);
