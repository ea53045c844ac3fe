// Uses Echo's tools through the official TypeScript SDK.
// Arguments: a URL and a token, or "stdio", a program and a NATS URL.
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(where, second, third) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(where === "stdio"
    ? new StdioClientTransport({ command: second, env: { SERVE_STDIO: third } })
    : new StreamableHTTPClientTransport(new URL(where), { requestInit: { headers: { Authorization: `Bearer ${second}` } } }));
  const record = where === "stdio" ? "stdio" : "http";
  const call = async (name, args) => {
    const result = await client.callTool({ name, arguments: args });
    assert.ok(!result.isError, JSON.stringify(result));
    assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
    return result.structuredContent;
  };

  const { tools } = await client.listTools();
  const added = await call("add_message", { record, text: "I am allergic to penicillin." });
  assert.equal(added.status, "included");
  await call("add_message", { record, role: "assistant", text: "That is noted." });
  assert.deepEqual((await call("get_context", { record, format: "openai" })).messages, [
    { role: "user", content: "I am allergic to penicillin." },
    { role: "assistant", content: "That is noted." },
  ]);
  assert.deepEqual((await call("search", { record, query: "penicillin", k: 1 })).messages.map((m) => m.id), [added.id]);
  assert.equal((await call("recall", { record, id: added.id })).text, "I am allergic to penicillin.");
  assert.ok((await call("list_records", {})).records.some((r) => r.record === record));
  assert.ok((await client.callTool({ name: "recall", arguments: { record, id: "absent" } })).isError);
  await client.close();
  console.log(tools.map((t) => t.name + (t.annotations.readOnlyHint ? "" : "!")).sort().join(" "));
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});
