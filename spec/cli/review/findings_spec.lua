local Sandbox = require("spec.support.sandbox")
local json = require("vlroute.native.json")
local project = require("spec.cli.review.project")

describe("check, for a code host", function()
  local box = Sandbox.each()

  before_each(function()
    project.write(box)
  end)

  local function sarif_results(arguments)
    local result = box:run("check --format sarif " .. (arguments or ""))
    assert.equal(1, result.status)
    return json.decode(result.out).runs[1].results
  end

  local function place(location)
    return location.physicalLocation.artifactLocation.uri .. ":" .. location.physicalLocation.region.startLine
  end

  it("finds nothing in a sound project", function()
    assert.equal("", box:ok("check --format github").out)
    local log = box:ok("check --format sarif").out
    assert.equal("2.1.0", json.decode(log).version)
    assert.matches('"results": ?%[%]', log)
  end)

  it("gives GitHub one line for each problem, whatever its text and its file's name hold", function()
    box:write({ ["models/a, 100%.sql"] = "\n" .. project.model("shop.odd", "gateway 'x\n::notice::y'") })
    local result = box:run("check --format github")
    assert.equal(1, result.status)
    assert.matches(
      "^::error file=models/a%%2C 100%%25.sql,line=2,title=vlroute check::[^\n]*%%0Ahelp: [^\n]*\n$",
      result.out
    )
    assert.matches("^%d+ models: 1 error, 0 warnings.\n$", result.err)
  end)

  it("gives SARIF a URI, a line, a level and a rule", function()
    box:write({ ["models/é b.sql"] = "\n" .. project.model("shop.odd", "gateway nowhere") })
    local found = sarif_results()[1]
    assert.equal("models/%C3%A9%20b.sql:2", place(found.locations[1]))
    assert.same({ "error", "vlroute/error" }, { found.level, found.ruleId })
    assert.matches("nowhere", found.message.text)
  end)

  it("points at both sides of a conflict", function()
    box:write({ ["models/twin.sql"] = project.model("shop.orders") })
    local found = sarif_results()[1]
    assert.equal("models/orders.sql:1", place(found.locations[1]))
    assert.equal("models/twin.sql:1", place(found.relatedLocations[1]))
  end)

  it("puts a problem that has no file on the config", function()
    assert.equal("config.yaml:1", place(sarif_results("--gateway nowhere")[1].locations[1]))
  end)

  it("names files from the repository's root, wherever it is run", function()
    box:write({ [".git/HEAD"] = "", ["models/odd.sql"] = project.model("shop.odd", "gateway nowhere") })
    local result = box:shell('cd models && "$VLROUTE" check -p "$PWD/.." --format github')
    assert.matches("^::error file=models/odd.sql,line=1,", result.out)
  end)
end)
