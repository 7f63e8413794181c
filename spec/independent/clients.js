// node clients.js ENGINE URL TOKEN: with its maker's own client, reads what vlroute has published on a stand-in, and
// makes each kind of request that vlroute makes. clients.lua runs it.
const assert = require("node:assert/strict");

const [engine, url, token] = process.argv.slice(2);
assert.equal(new URL(url).hostname, "127.0.0.1");

async function databricks() {
  const { WorkspaceClient } = require("@databricks/sdk-experimental");
  const config = { host: url, token, authType: "pat", skipVerify: false, retryTimeoutSeconds: 5 };
  const api = new WorkspaceClient(config).statementExecution;
  const submit = (statement) => api.executeStatement({ statement, warehouse_id: "abc123", wait_timeout: "5s" });

  async function run(statement) {
    let answer = await submit(statement);
    while (["PENDING", "RUNNING"].includes(answer.status.state)) {
      answer = await api.getStatement({ statement_id: answer.statement_id });
    }
    const rows = [];
    for (let chunk = answer.result; chunk; ) {
      rows.push(...(chunk.data_array ?? []));
      const next = { statement_id: answer.statement_id, chunk_index: chunk.next_chunk_index };
      chunk = next.chunk_index && (await api.getStatementResultChunkN(next));
    }
    return { status: answer.status, rows };
  }

  const { rows } = await run("SELECT id, NULL FROM a_published.sales.raw ORDER BY id");
  assert.deepEqual(rows, [["1", null], ["2", null], ["3", null]]);

  const { status } = await run("SELECT * FROM a_published.sales.absent");
  assert.equal(status.state, "FAILED");
  assert.match(status.error.message, /TABLE_OR_VIEW_NOT_FOUND/);

  const { statement_id } = await submit("SELECT 'for ever'");
  await api.cancelExecution({ statement_id });
  assert.equal((await api.getStatement({ statement_id })).status.state, "CANCELED");

  await assert.rejects(api.executeStatement({ statement: "SELECT 1", warehouse_id: "gone" }), /gone was not found/);
  const stranger = new WorkspaceClient({ ...config, token: "another" }).statementExecution;
  await assert.rejects(stranger.getStatement({ statement_id }), /Invalid access token/);
}

async function bigquery() {
  const { BigQuery } = require("@google-cloud/bigquery");
  const { OAuth2Client } = require("google-auth-library");
  function connect(projectId, access_token = token) {
    const authClient = new OAuth2Client();
    authClient.setCredentials({ access_token });
    return new BigQuery({ projectId, authClient, apiEndpoint: url, location: "EU", autoRetry: false });
  }
  const [physical, published] = [connect("a_physical"), connect("a_published")];

  const [rows] = await physical.query({ query: "SELECT id, NULL FROM a_published.sales.raw ORDER BY id", location: "EU" });
  assert.deepEqual(rows.map(Object.values), [["1", null], ["2", null], ["3", null]]);
  await assert.rejects(physical.query("SELECT * FROM a_published.sales.absent"), { code: 404 });

  const [datasets] = await physical.getDatasets({ all: true });
  assert.deepEqual(datasets.map(({ id, location }) => [id, location]), [["vlroute__sales", "EU"]]);

  const view = published.dataset("sales").table("total");
  const [resource] = await view.getMetadata();
  assert.match(resource.view.query, /^SELECT `total` FROM `a_physical`/);
  assert.match(resource.description, /^All of it/);
  const [policy] = await view.getIamPolicy();
  assert.deepEqual(policy.bindings, [{ role: "roles/bigquery.dataViewer", members: ["group:bi@example.test"] }]);

  await view.setMetadata({ view: "SELECT 7 AS n", description: "changed" });
  await view.setMetadata({ schema: [{ name: "n", type: "INTEGER", description: "seven" }] });
  const [changed] = await view.getMetadata();
  assert.deepEqual([changed.description, changed.schema.fields[0].description], ["changed", "seven"]);

  const [{ access }] = await datasets[0].getMetadata();
  assert.deepEqual(access.at(-1), { view: { projectId: "a_published", datasetId: "sales", tableId: "total" } });
  await datasets[0].setMetadata({ access: access.slice(0, -1) });
  assert.equal((await datasets[0].getMetadata())[0].access.length, access.length - 1);

  const json = { query: "SELECT 'for ever'", useLegacySql: false, location: "EU" };
  const job = await new Promise((resolve, reject) =>
    physical.runJobsQuery(json, (fault, started) => (fault ? reject(fault) : resolve(started))),
  );
  await job.cancel();
  await assert.rejects(job.getQueryResults(), /cancelled/);
  await assert.rejects(connect("a_physical", "another").getDatasets(), { code: 401 });
}

({ databricks, bigquery })[engine]().then(
  () => process.exit(0),
  (fault) => {
    console.error(fault.stack);
    process.exit(1);
  },
);
