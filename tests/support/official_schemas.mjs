// Prints MCP's JSON schemas, oldest first. The conformance suite is the one package that has them.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { runInNewContext } from "node:vm";

const modules = `${process.argv[2]}/node_modules`;
const { parseExpressionAt } = createRequire(`${modules}/`)("acorn");
const bundle = readFileSync(`${modules}/@modelcontextprotocol/conformance/dist/index.js`, "utf8");
const starts = bundle.matchAll(/\{\$schema:`[^`]+`,(definitions|\$defs):\{Annotations/g);

const schemas = [...starts].map(({ index }) => {
  const node = parseExpressionAt(bundle, index, { ecmaVersion: "latest" });
  const { start, end } = node.expressions?.[0] ?? node;
  return runInNewContext(`(${bundle.slice(start, end)})`);
});
console.log(JSON.stringify(schemas));
