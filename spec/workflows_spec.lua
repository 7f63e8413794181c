-- Runs the steps of docs/ci.md's workflows as a runner would: each job in a fresh clone, with real SQLMesh or dbt.
-- `gh` is a stand-in that keeps the comment, and the store is a folder that outlasts the jobs.
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local manual = require("spec.support.manual")
local tables = require("vlroute.base.tables")
local yaml = require("vlroute.formats.yaml")

local function parsed(block)
  return yaml.parse(table.concat(block.lines, "\n"), block.place):plain()
end

local blocks = manual.blocks(fs.read("docs/ci.md"), "docs/ci.md")
local STEPS, FOR_DBT = parsed(blocks[1]).jobs.vlroute.steps, parsed(blocks[2])

local CONDITIONS = {
  ["github.event_name == 'push'"] = "push",
  ["github.event.pull_request.state == 'open'"] = "open",
  ["github.event.pull_request.state == 'closed'"] = "closed",
}

local TEAMS = {
  sqlmesh = {
    steps = {},
    files = {
      ["config.yaml"] = [[
disable_anonymized_analytics: true
gateways: {shop: {connection: {type: duckdb, database: ../private.duckdb}}}
model_defaults: {dialect: duckdb}
]],
      ["vlroute.yaml"] = "gateways: {shop: {virtual_layer_catalog: pub}}\ntables: {owner: sqlmesh}\nstate: {folder: ../store}\n",
      ["models/orders.sql"] = "MODEL (name shop.orders, kind FULL); SELECT 1 AS id, 2 AS amount",
      ["models/other.sql"] = "MODEL (name shop.other, kind FULL); SELECT 3 AS id",
    },
  },
  dbt = {
    steps = FOR_DBT,
    files = {
      ["dbt_project.yml"] = "name: shop\nprofile: shop\nmodels: {+materialized: table}\n",
      ["profiles.yml"] = [[
shop:
  target: prod
  outputs:
    prod: {type: duckdb, path: ../private.duckdb, schema: shop}
    ci: {type: duckdb, path: ../private.duckdb, schema: "pr_{{ env_var('PR') }}"}
]],
      ["vlroute.yaml"] = [[
gateways: {prod: {virtual_layer_catalog: pub}, ci: {virtual_layer_catalog: pub}}
state: {folder: ../store}
]],
      ["models/orders.sql"] = "select 1 AS id, 2 AS amount",
      ["models/other.sql"] = "select 3 AS id",
    },
  },
}

describe("the CI workflow #slow", function()
  local box = Sandbox.each()

  local function sh(command)
    local result = box:shell(command)
    assert.equal(0, result.status, command .. "\n" .. result.out .. result.err)
  end

  -- Gives the name of the step that failed, if one did, and what was printed.
  local function job(team, event, branch, is_meant)
    sh(("rm -rf job temp comment.md && mkdir temp && git clone -q -b %s origin job"):format(branch))
    local env = { PR = event == "push" and "" or "7", IS_MEANT = tostring(is_meant or false), GITHUB_BASE_REF = "main" }
    env.RUNNER_TEMP, env.DO_NOT_TRACK = box:file("temp"), "1"
    for _, step in ipairs(STEPS) do
      step = tables.filter(team.steps, function(own)
        return own.name == step.name
      end)[1] or step
      if step["if"] and assert(CONDITIONS[step["if"]]) == event then
        local result = box:shell("cd job && exec bash -e -c " .. Sandbox.quote(step.run), env)
        if result.status ~= 0 then
          return step.name, result.out .. result.err
        end
      end
    end
  end

  local function published()
    return tables.filter(box:views(), function(name)
      return name:find("^pub%.")
    end)
  end

  for tool, team in tables.sorted(TEAMS) do
    it("deploys, previews, fails a breaking change and cleans up with " .. tool, function()
      if box:shell("command -v git && command -v " .. tool).status ~= 0 then
        return pending(tool .. " is not on the PATH")
      end
      for name, text in pairs(team.files) do
        box:write({ ["origin/" .. name] = text })
      end
      box:write({ ["bin/gh"] = '#!/bin/sh\ncp "$5" ../comment.md\n' }).env.PATH = box:file("bin:") .. box.env.PATH
      local commit = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm edit"
      sh('chmod +x bin/gh && ln -s "$VLROUTE" bin/vlroute && cd origin && git init -q -b main && ' .. commit)
      assert.same({}, { job(team, "push", "main") })
      assert.same({ "pub.shop.orders", "pub.shop.other" }, published())

      sh("cd origin && git checkout -qb change && echo notes >README && " .. commit)
      assert.same({}, { job(team, "open", "change") })
      assert.matches("No view would go", box:read("comment.md"))

      box:edit("origin/models/orders.sql", ", 2 AS amount", "")
      sh("cd origin && " .. commit)
      assert.equal("Tell who is affected", (job(team, "open", "change")))
      assert.matches("`pub.shop.orders`\n  - the column `amount` goes", box:read("comment.md"), 1, true)
      assert.same({}, { job(team, "open", "change", true) })

      assert.same({}, { job(team, "closed", "change") })
      assert.same({ "pub.shop.orders", "pub.shop.other" }, published())
    end)
  end
end)
