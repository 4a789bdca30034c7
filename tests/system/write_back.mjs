// A JavaScript client. For each URL of a list on standard input, it follows every row by its key,
// and writes that back whole. It prints the instants that `new Date` has read.
import { readFileSync } from "node:fs";

const { token, lists } = JSON.parse(readFileSync(0, "utf8"));

async function call(method, url, body) {
  const response = await fetch(url, { method, body: JSON.stringify(body), headers: { Authorization: `Bearer ${token}` } });
  const envelope = await response.json();
  if (!envelope.success) throw new Error(`${method} ${url} ${JSON.stringify(body)}: ${envelope.errorMsg}`);
  return envelope.data;
}

const instants = [];
for (const { list, entity, key, timestamps } of lists) {
  for (const listed of await call("GET", list)) {
    const url = `${entity}/${key.map(name => encodeURIComponent(listed[name])).join()}`;
    const row = await call("GET", url);
    await call("PUT", entity, row);
    for (const name of timestamps.filter(name => row[name] && !row[name].startsWith("0000"))) {
      instants.push(new Date(row[name]).getTime());
      if (!/\.\d{4}/.test(row[name])) row[name] = new Date(row[name]); // A Date has milliseconds.
    }
    await call("PUT", entity, row);
    // In a merge patch, a null inside a document removes a member.
    await call("PATCH", url, Object.fromEntries(Object.entries(row).filter(([, value]) => !/null/.test(JSON.stringify(value)))));
  }
}
console.log(JSON.stringify(instants));
