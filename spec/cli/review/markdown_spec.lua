local Sandbox = require("spec.support.sandbox")
local project = require("spec.cli.review.project")

describe("plan --format markdown", function()
  local box = Sandbox.each()

  before_each(function()
    project.write(box)
  end)

  local function markdown(more)
    return box:ok("plan --format markdown " .. (more or ""), { VLROUTE_NOW = "2026-01-01T00:00:00Z" }).out
  end

  local function add_models(count)
    for i = 1, count do
      box:write({ [("models/m%d.sql"):format(i)] = project.model("shop.model_" .. i) })
    end
  end

  it("groups by gateway, and shows a move as its old name and its new one", function()
    box:ok("apply --yes")
    box:edit("config.yaml", "finance_published", "ledger")
    box:write({ ["models/refunds.sql"] = false }):edit("models/orders.sql", "1 AS", "2 AS")
    assert.equal(
      table.concat({
        "## vlroute plan for `prod`",
        "1 view to remove, 1 view to move, 1 view to publish and 1 table to build.",
        "### Gateway `finance`",
        "**1 view to move**",
        "- `finance_published.books.revenue` → `ledger.books.revenue`",
        "### Gateway `sales`",
        "**1 view to remove**",
        "- `sales_published.shop.refunds`",
        "**1 view to publish**",
        "- `sales_published.shop.orders` (new table)",
        "**1 table to build**",
        "- `sales_physical.shop.orders` (changed)",
        "> Grants do not follow a view to its new name unless `publish` or a policy asks for them.\n",
      }, "\n\n"),
      markdown()
    )
  end)

  it("says when there is nothing to do, and keeps --exit-code", function()
    assert.equal(3, box:run("plan --format markdown --exit-code").status)
    box:ok("apply --yes")
    assert.matches("up to date", markdown("--exit-code"))
  end)

  it("lists the old names that go on serving", function()
    box:ok("apply --yes")
    box:edit("config.yaml", "finance_published", "ledger")
    assert.matches("- `finance_published.books.revenue`, until 2026-01-03", markdown("--keep-old 2d"), 1, true)
  end)

  it("carries the warnings", function()
    box:ok("apply --yes")
    box:write({ ["models/orders.sql"] = false, ["models/refunds.sql"] = false, ["models/revenue.sql"] = false })
    box:write({ ["models/other.sql"] = "MODEL (name shop.other, kind EMBEDDED); SELECT 1 AS id" })
    assert.matches("**1 warning**\n\n- this would unpublish all", markdown(), 1, true)
  end)

  it("folds long lists, and only those", function()
    add_models(9)
    local text = markdown()
    assert.matches("<details><summary><b>11 views to publish</b></summary>\n\n- ", text, 1, true)
    assert.matches("**1 view to publish**", text, 1, true)
    assert.equal(24, select(2, text:gsub("\n%- ", "")))
  end)

  it("fits in a comment, and counts what it leaves out", function()
    add_models(1000)
    local text = markdown()
    assert.is_true(#text <= 65536)
    local listed = select(2, text:gsub("\n%- `sales_published", ""))
    assert.equal(1002, listed + tonumber(text:match("%- and (%d+) more")))
  end)

  it("keeps markup in a name as text", function()
    box:write({ ["models/odd.sql"] = project.model(('shop."%s"'):format(project.MARKUP)) })
    local shown = markdown():match("<code>(.-)</code>")
    assert.is_nil(shown:gsub("&#%d+;", ""):find("%p"))
    assert.equal(('sales_published.shop."%s"'):format(project.MARKUP), (shown:gsub("&#(%d+);", string.char)))
  end)
end)
