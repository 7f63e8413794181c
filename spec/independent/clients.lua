-- Holds two stand-ins against their makers' own npm clients. tools/check-clients installs those and runs this.
local Sandbox = require("spec.support.sandbox")
local Site = require("spec.engines.site")
local StandIn = require("spec.support.cloud")
local project = require("spec.support.cloud.project")
local tables = require("vlroute.base.tables")

local NAMED = { "projects", "datasets", "tables", "queries", "jobs", "statements", "chunks" }

-- Methods and paths, without the names in them.
local function kinds_of(requests)
  return tables.set(tables.map(requests, function(line)
    local kind = line:match("^%u+ [^? ]*")
    for _, collection in ipairs(NAMED) do
      kind = kind:gsub("/" .. collection .. "/[^/:]+", "/" .. collection .. "/*")
    end
    return kind
  end))
end

for type, reader in tables.sorted({ databricks = "bi", bigquery = "group:bi@example.test" }) do
  local harness = require("spec.engines.harnesses." .. type)
  describe(harness.title, function()
    local site = assert(Site.each(harness))

    it("serves its maker's client, in every kind of request that vlroute makes", function()
      site.server:order("set", { polls = 1, page = 2, stalled = "for ever" })
      project.write(site)
      site.box:write({ ["a/vlroute.yaml"] = ("gateways: {a: {publish: {grants: {select: [%q]}}}}"):format(reader) })
      site.box:ok(project.APPLY)
      site.box:edit("a/models/total.sql", "FULL", "FULL, description 'All of it', column_descriptions (total = 'sum')")
      site.box:ok(project.APPLY)
      local own = site.server:order("report").requests

      local script = Sandbox.quote(Sandbox.ROOT .. "/spec/independent/clients.js")
      local result = site.box:shell(table.concat({ "node", script, type, site.server.url, StandIn.TOKEN }, " "), {
        NODE_PATH = os.getenv("NODE_PATH"),
        NODE_EXTRA_CA_CERTS = site.box.env.SSL_CERT_FILE,
      })
      assert(result.status == 0, result.err)

      local all = site.server:order("report").requests
      local theirs = kinds_of(tables.slice(all, #own + 1, #all))
      assert.same(theirs, tables.merge(theirs, kinds_of(own)))
    end)
  end)
end
