// Prints the official parser's errors and warnings, and then the channels.
const { Parser, fromFile } = require("@asyncapi/parser");

fromFile(new Parser(), process.argv[2]).parse().then(({ document, diagnostics }) => {
  for (const d of diagnostics.filter((d) => d.severity <= 1)) console.log(d.code, d.path.join("/"), d.message);
  console.log(document?.channels().all().map((c) => c.id()).join(" "));
});
