-- A project gives the same routes, and the same tables, however its files were saved.
local Sandbox = require("spec.support.sandbox")
local tables = require("vlroute.base.tables")

local PROJECT = {
  [".env"] = "ROUTE=published\n",
  ["config.yaml"] = [[
gateways:
  shop:
    connection: {type: duckdb, database: lager.duckdb}
    virtual_layer_catalog: {{ env_var('ROUTE') }}
model_defaults:
  dialect: duckdb
]],
  ["external_models.yaml"] = "- name: raw.größen\n",
  ["models/sizes.sql"] = "MODEL (\n  name sales.größen,\n  kind FULL,\n  gateway shop\n);\nSELECT 'a\nb' FROM raw.größen\n",
  ["models/scores.py"] = '@model(\n    "sales.scores",\n    kind="FULL"\n)\ndef execute(context):\n    pass\n',
  ["models/cities.sql"] = "MODEL (name sales.cities, kind SEED (path '../seeds/cities.csv'));\n",
  ["seeds/cities.csv"] = "name\nKöln\n",
  ["policies/precedence.lua"] = [[
return {
  published_catalog = function(model)
    return model.name == "scores" and "größer" or nil
  end,
}
]],
}

local function encoded(format, mark)
  return function(text)
    return (
      (mark .. text):gsub(utf8.charpattern, function(character)
        return string.pack(format, utf8.codepoint(character))
      end)
    )
  end
end

local SAVINGS = {
  ["a byte-order mark"] = function(text)
    return "\u{FEFF}" .. text
  end,
  ["CRLF"] = function(text)
    return (text:gsub("\n", "\r\n"))
  end,
  ["CR"] = function(text)
    return (text:gsub("\n", "\r"))
  end,
  ["UTF-16LE"] = encoded("<I2", "\u{FEFF}"),
  ["UTF-16BE and no mark"] = encoded(">I2", ""),
}

describe("an ordinary project", function()
  local box = Sandbox.each()
  local clean

  before_each(function()
    clean = box:write(PROJECT):json("routes")
    assert.equal("größer.sales.scores", Sandbox.routes(clean)["lager.sales.scores"])
    assert.equal("published.sales.größen", Sandbox.routes(clean)["lager.sales.größen"])
  end)

  for name, save in tables.sorted(SAVINGS) do
    it("may be saved with " .. name, function()
      for path, text in pairs(PROJECT) do
        box:write({ [path] = save(text) })
      end
      assert.same(clean, box:json("routes"))
    end)
  end

  it("may have tabs, trailing commas and other letter case", function()
    box:write({
      ["models/sizes.sql"] = false,
      ["models/sizes.SQL"] = "model(\n\tNAME\tSales.GRÖßEN,\n\tKind full,\n\tGATEWAY Shop,\n);\n\tSELECT\t'a\nb' FROM raw.größen;",
    })
    box:edit("config.yaml", "type: duckdb, database: lager.duckdb}", "type: DuckDB,\tdatabase: lager.duckdb,}")
    assert.same(clean, box:json("routes"))
    box:write({ ["models/scores.py"] = '@model(\n\t"Sales.Scores",\n\tkind="full",\n)\ndef execute(context):\n\tpass' })
    assert.same(Sandbox.routes(clean), Sandbox.routes(box:json("routes")))
  end)

  it("may lie under a path with spaces, and be put together from links", function()
    local moved = box:shell(
      [[set -e; mkdir -p "my été/shared files"; mv .env config.yaml external_models.yaml models seeds policies "my été"
      cd "my été"; mv models/sizes.sql "shared files"; mv config.yaml real.txt; ln -s real.txt config.yaml
      ln -s "../shared files" models/shared; ln -s . models/self; ln -s ../models "shared files/back"; ln -s "my été" ../link]]
    )
    assert.equal(0, moved.status)
    assert.same(Sandbox.routes(clean), Sandbox.routes(box:json("routes -p 'my été/'", { ROUTE = "published" })))
    assert.same(Sandbox.routes(clean), Sandbox.routes(box:json("routes -p link", { ROUTE = "published" })))
  end)

  it("is told of a link that leads nowhere, and of a file in another encoding", function()
    box:shell("ln -s loop.sql models/loop.sql")
    box:write({ ["models/latin.sql"] = "MODEL (name sales.latin);\nSELECT 'K\246ln'" })
    box:fails("check", "models/loop.sql: cannot be read: Too many levels", "models/latin.sql:2", "save it as UTF-8")
  end)

  it("is told of a config that is a link leading nowhere", function()
    box:shell("ln -s moved.yaml vlroute.yaml")
    box:fails("routes", "vlroute.yaml: cannot be read")
  end)
end)
