local dialects = require("vlroute.model.dialects")
local python = require("vlroute.owners.files.python")

describe("reading a Python model", function()
  local function read(text)
    return python.read(text, "models/m.py", "models/m.py", dialects.get("duckdb"))
  end

  local function properties(arguments)
    return read("@model(" .. arguments .. ")\ndef execute(): pass")[1].properties
  end

  it("restates the literal arguments, whatever stands between them", function()
    local found = properties([["s." 'm', columns={"a": f(1, ")")}, # a, comment)
      gateway="Two", tags=["x", "y"], enabled=False, owner=None]])
    assert.same({ name = "s.m", columns = "", gateway = "'Two'", tags = "('x', 'y')", enabled = "false" }, found)
  end)

  it("reads a kind in each of its spellings", function()
    for written, kind in pairs({
      ['"full"'] = "FULL",
      ["ModelKindName.FULL"] = "FULL",
      ['dict(name=ModelKindName.SCD_TYPE_2, unique_key="a")'] = "SCD_TYPE_2",
      ['{"name": "view"}'] = "VIEW",
      ['IncrementalByTimeRangeKind(time_column="a")'] = "INCREMENTAL_BY_TIME_RANGE",
    }) do
      assert.equal(kind, properties('"s.m", kind=' .. written).kind:upper())
    end
  end)

  it("is FULL by default, but a VIEW if it returns SQL", function()
    assert.equal("FULL", read('@model("s.m", is_sql=False)')[1].default_kind)
    assert.equal("VIEW", read('@model("s.m", is_sql=True)')[1].default_kind)
  end)

  it("marks as computed what would decide the route, and drops what only describes", function()
    assert.same({ name = "@python()", gateway = "@python()" }, properties('f"s.{x}", gateway="a" + b, owner=who()'))
  end)

  it("finds the decorator under any imported name, and not in strings or comments", function()
    for import, name in pairs({
      ["import sqlmesh"] = "sqlmesh.model",
      ["from sqlmesh import model as m"] = "m",
      ["from sqlmesh import (\n  macro,\n  model as make,\n)"] = "make",
      ["import sqlmesh as sm"] = "sm.model",
      ["from sqlmesh.core import model"] = "model.model",
    }) do
      assert.equal(1, #read(("%s\n@%s('s.m')\n"):format(import, name)), import)
    end
    assert.same({}, read('"""\n@model("s.a")\n"""\n# @model("s.b")\n@other("s.c")\n'))
  end)

  it("leaves alone another library's decorator", function()
    assert.same({}, read("import other as sm\n# from sqlmesh import model as m\n@sm.model('s.a')\n@m('s.b')\n"))
  end)

  it("gives each argument its line", function()
    assert.same({ name = 2, cron = 3, gateway = 5 }, read('@model(\n"s.m",\ncron="""\n""",\ngateway="a")')[1].lines)
  end)

  it("gives the line of a decorator that is never closed", function()
    local _, failure = pcall(read, '\n@model("s.m",\n')
    assert.matches("m.py:2: this decorator is never closed", tostring(failure))
  end)
end)
