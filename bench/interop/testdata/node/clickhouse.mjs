// Tries what the manual's example leaves out, and prints a line for each.
import { createClient } from "@clickhouse/client";

const client = createClient({
  url: process.env.TRIMSET_URL,
  pathname: "/sql",
  password: process.env.TRIMSET_KEY,
  compression: { request: true, response: true },
  session_id: "one",
});
console.log("ping", (await client.ping()).success);

const tables = await client.query({
  query: "SELECT count() AS n FROM information_schema.tables WHERE table_name IN {names:Array(String)}",
  query_params: { names: ["decisions", "raw_states"] },
  format: "JSONEachRow",
  clickhouse_settings: { output_format_json_quote_64bit_integers: 1 },
});
console.log("tables", JSON.stringify(await tables.json()));

for (const query of ["SELECT * FROM raw_states", "SELECT 1 SETTINGS readonly = 0"]) {
  await client.query({ query }).catch((/** @type {{type: string}} */ error) => console.log(error.type));
}
await client.close();
